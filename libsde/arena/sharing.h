/* Keeping a fork's child out of its parent's published arena.
 *
 * A file mapping stays shared over a fork. So before one, the parent saves in private memory the
 * counts that a child would inherit. The child then "leaves" the arena: it puts zeroed memory in
 * its place, so that every block there has a size of 0, and later makes an arena of its own.
 *
 * A child may use libsde before our fork handler has run, or with none at all, as after _Fork. So
 * the phase below, and the threads' directories, are in memory that the kernel zeroes in a child.
 *
 * An arena that is not published is private memory, so the child has a copy, and goes on counting
 * in that. It only has to "disown" what it inherited, or a reader would add that up twice. That
 * takes time for each event, and so waits until the child first uses libsde.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/compiler.h"

enum {
    SDEI_INHERITED, /* this is a child that has not left its parent's arena yet */
    SDEI_STEADY,    /* each fork in progress adds 1 to this */
};

/* sdei_sharing_begin() sets the pointer. Threads that fork or leave change the word, and any thread
 * reads both. */
extern _Atomic(_Atomic uint32_t *) sdei_sharing_phase;

/* Call once, before the process has any shard. Returns false if memory is out. */
bool sdei_sharing_begin(void);
bool sdei_sharing_has_begun(void);

/* False while a fork is in progress, or has yet to be noticed. */
static inline bool
sdei_sharing_is_steady(void)
{
    return SDEI_LIKELY(atomic_load(SDEI_LOAD(&sdei_sharing_phase)) == SDEI_STEADY);
}

/* For the hooks of SDEI_SAVING_FOR_CHILD, which run in the child itself if it had no fork handlers.
 * They must not write to the arena there. */
bool sdei_sharing_is_parent(void);

/* For the hooks of SDEI_LEAVING_ARENA: whether our handlers ran at the fork. */
bool sdei_sharing_was_prepared(void);

/* The fork handlers. sdetool's agent also calls them round _Fork. Signal-safe. */
void sdei_sharing_before_fork(void);
void sdei_sharing_in_parent(void);
void sdei_sharing_in_child(void);

/* In a fork's child with a private arena: has the next use of libsde disown the counts. */
void sdei_sharing_disown_later(void);

/* The slow path of sdei_sharing_notice_fork(). */
void sdei_sharing_settle(void);

/* Leaves the parent's arena, if this is a child that has yet to. Call it before trusting a pointer
 * into the arena that did not come from this thread's directory. Signal-safe. */
static inline void
sdei_sharing_notice_fork(void)
{
    if (!sdei_sharing_is_steady())
        sdei_sharing_settle();
}
