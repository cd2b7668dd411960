/* One thread's ring of slices. The thread never waits for sdetool to empty it: it moves to a larger
 * one, and when there are none to be had it leaves whole entries out. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "layout/format.h"

/* Appends a step if there is room for it and for `reserve` more. `*ring` may be NULL at first. Only
 * one thread at a time may use it. */
bool sdei_ring_append(struct sdei_slices **ring, struct sdei_slice_step step, size_t reserve);
