/* What libsde keeps for each thread, from its first use of the library until it exits. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/compiler.h"
#include "base/pool.h"
#include "base/signals.h"
#include "layout/format.h"

/* The first member of each kind's per-thread struct: see shards.h. */
struct sdei_shard {
    struct sdei_link link;   /* in its holder's `held` list, or else in `list->unheld` */
    struct sdei_shard *next; /* this and `list` are constant once the shard is in the list */
    struct sdei_shards *list;
    /* Its holder writes these three, and any thread reads them. */
    _Atomic(struct sdei_part *) part; /* its half in the arena, or in a parent's arena */
    _Atomic(const struct sdei_thread *) holder;
    _Atomic bool is_abandoned; /* its holder has exited, and no other has begun to take it over */
    bool is_cell;              /* it is a counter's; constant */
};

/* All the shards of one source. */
struct sdei_shards {
    struct sdei_pool unheld;            /* shards with no holder, which keep their contents */
    _Atomic(struct sdei_shard *) first; /* any thread pushes and reads */
    uint32_t slot;                      /* the list's index in every directory; constant */
    _Atomic uint32_t count;             /* of shards; any thread adds, before it creates one */
};

/* The parts of a thread's shards, by slot. The thread writes it with signals blocked, and the last
 * sdei_thread_release() empties it. Whoever retains the thread may read it. Slot 0 is always empty,
 * so an event turns its fast path off by publishing 0 as its slot. */
struct sdei_directory {
    _Atomic size_t size; /* a thread that forks may set it to 0: see thread.c */
    _Atomic(struct sdei_part *) parts[];
};

/* This thread's directory. It is an empty one, never NULL, while the thread has no record. */
extern SDEI_TLS struct sdei_directory *sdei_directory;

/* A thread's record. It is recycled but never freed, so any thread may read its atomic fields with
 * no lock. The thread itself writes it, with three exceptions: retainers change `references`,
 * another thread may mark it as exited, and whoever releases it last empties it. */
struct sdei_thread {
    struct sdei_link link;
    struct sdei_thread *next;    /* in the list of all records; constant */
    _Atomic uint32_t references; /* the running thread's, and one for each retainer */
    _Atomic uint32_t running_in; /* the fork epoch, or 0 once the thread has exited */
    _Atomic uint64_t serial;
    _Atomic uint64_t kernel_ids; /* pid << 32 | tid, or 0; see end_unseen_exits() */
    _Atomic(struct sdei_directory *) directory;
    _Atomic size_t slots; /* that the directory really has; stored after it */
    _Atomic(struct sdei_shard *) held;
    _Atomic bool holds_inherited;    /* its directory may lack shards that it held before a fork */
    struct sdei_thread_block *block; /* see thread_block.h; reused with the record */
    char *last_error; /* the buffer of sde_last_error(), or NULL; reused with the record */
};

/* This thread's record, or NULL if memory is out. It leaves errno alone. A thread's first call may
 * reach the host's allocator, and so must not be made under a lock. */
struct sdei_thread *sdei_thread_self(void);

/* Between these two calls, a thread keeps its record and its shards even if it exits, so that
 * others can go on reading what it counted. The first retains the calling thread, and returns NULL
 * if memory is out. Any thread may make the second. */
struct sdei_thread *sdei_thread_retain(void);
void sdei_thread_release(struct sdei_thread *thread);

/* This thread's block in the arena, or NULL if memory is out. The thread has a record, and has
 * blocked its signals. */
struct sdei_thread_block *sdei_thread_show(void);

/* In a fork's child with a private arena: shows the thread under its new id, and sends its next
 * increment to the slow path. */
void sdei_thread_begin_child(void);

/* Steps through the threads that somebody retains. Start with NULL. */
const struct sdei_thread *sdei_thread_next_retained(const struct sdei_thread *previous);

/* Whether the thread that had this record and this serial has exited. */
static inline bool
sdei_thread_has_exited(const struct sdei_thread *thread, uint64_t serial)
{
    return !atomic_load(&thread->running_in) || atomic_load(&thread->serial) != serial;
}

/* These two are for sdei_thread_serial(). Only the thread and its signal handlers touch the
 * variable, which is 0 until the first call. */
extern SDEI_TLS _Atomic uint64_t sdei_own_serial;
uint64_t sdei_thread_take_serial(void);

/* A number that identifies this thread, and is never 0 or reused. The thread that forks keeps its
 * number in the child. Signal-safe. */
static inline uint64_t
sdei_thread_serial(void)
{
    uint64_t serial = SDEI_LOAD(&sdei_own_serial);

    return SDEI_UNLIKELY(!serial) ? sdei_thread_take_serial() : serial;
}
