/* What the arena shows of a thread: its id and name. Only the thread itself calls these, with
 * signals blocked or as the only thread of a fork's child. */
#pragma once

#include "layout/format.h"

/* `kept` is where the thread's record keeps the block, which may still be an earlier thread's.
 * Returns NULL if memory is out. */
struct sdei_thread_block *sdei_thread_block_obtain(struct sdei_thread_block **kept,
                                                   uint64_t serial);

/* Notes the thread's present id and name, if the block is this thread's. It may be NULL. The caller
 * has noticed any fork. */
void sdei_thread_block_refresh(struct sdei_thread_block *block, uint64_t serial);
