/* This process's arena: see layout/format.h. It is private memory, unless the environment asks for
 * it to be published in a file. It is opened when the process first has something to count.
 *
 * All but sdei_arena_configure() are lock-free and signal-safe, may be used under a lock, and leave
 * errno alone.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "arena/sharing.h"
#include "layout/format.h"

extern struct sdei_location sdei_arena_location; /* whoever opens or leaves the arena writes it */

/* Reads the environment, unless that has been done. The caller holds no lock. */
void sdei_arena_configure(void);

bool sdei_arena_is_open(void);

/* To count anything, use sdei_metrics_open() instead. */
struct sdei_header *sdei_arena_open(void);

/* A zeroed block that is never freed, or NULL if memory is out. If the file has no room, it is
 * private memory, and the arena is marked as incomplete. */
void *sdei_arena_alloc(enum sdei_block_type type, size_t size);

/* The same for a copy of a text. The second needs no copy of a text that is never freed, unless the
 * arena is a file. */
const char *sdei_arena_copy_text(const char *text);
const char *sdei_arena_share_text(const char *lasting_text);

/* The first puts a block at the head of a list, and the second stores its address. Once the file
 * has had no room they do nothing, so that it never points to private memory. */
void sdei_arena_push(_Atomic uint64_t *list, struct sdei_block *block);
void sdei_arena_point(_Atomic uint64_t *field, const void *block);

/* Whether a block that this process once had is in its present arena, and not in its parent's. The
 * caller has noticed any fork: see sdei_sharing_notice_fork(). */
static inline bool
sdei_arena_holds(const void *block)
{
    return SDEI_LIKELY(block && ((const struct sdei_block *)block)->size);
}

/* Marks the arena as incomplete, for this errno. It takes no more blocks after that. */
void sdei_arena_fail(int error);

/* A child can change a variable and then end without our knowing. So from the first of these calls
 * until the second, its ancestor's arena says that its variables' totals are in doubt. */
void sdei_arena_inherit_variables(void);
void sdei_arena_account_for_variables(void);

/* These two ask about SDEI_HEADER_INHERITED, and clear it. Neither notices a fork. */
bool sdei_arena_is_inherited(void);
void sdei_arena_end_inheritance(void);

/* Whether this is the process that the arena is for, and not the child of a vfork. */
bool sdei_arena_is_own(void);

/* Notes that the process is ending, or takes that back. */
void sdei_arena_set_finished(bool is_finished);
