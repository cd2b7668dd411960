/* What libsde keeps for each thread, from its first use of the library until it exits. */
#pragma once

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/compiler.h"
#include "base/pool.h"

/* The first member of each kind's per-thread record: see shards.h. */
struct sdei_shard {
    struct sdei_link link;   /* in its holder's list, or else in `list->unheld` */
    struct sdei_shard *next; /* these two are constant once it is listed */
    struct sdei_shards *list;
};

struct sdei_shards {
    struct sdei_pool unheld;            /* taking one passes on its contents */
    _Atomic(struct sdei_shard *) first; /* any thread pushes and reads */
    uint32_t slot;                      /* its index in every directory; constant */
    _Atomic uint32_t count;             /* of shards; any thread adds, before it lists one */
};

/* A thread's shards, by slot. The thread writes it with signals blocked, and whoever retains the
 * thread may read it. Slot 0 is always empty, which lets an event turn its fast path off. */
struct sdei_directory {
    size_t size;
    _Atomic(struct sdei_shard *) shards[];
};

/* This thread's, or an empty one. */
extern SDEI_TLS struct sdei_directory *sdei_directory;

/* Recycled, but never freed. The thread writes it, and at the end whoever releases it last. */
struct sdei_thread {
    struct sdei_link link;
    struct sdei_thread *next;    /* of all records; constant */
    _Atomic uint32_t references; /* the running thread's, and one for each retainer */
    _Atomic uint32_t running_in; /* the fork epoch, or 0 once the thread has exited */
    _Atomic uint64_t serial;
    _Atomic uint64_t kernel_ids; /* the process's and the thread's, or 0; see end_unseen_exits() */
    _Atomic(struct sdei_directory *) directory;
    _Atomic(struct sdei_shard *) held;
    char *last_error; /* a buffer that stays with the record, or NULL */
};

/* This thread's record, or NULL if memory is out. It leaves errno alone. A thread's first call may
 * reach the host's allocator, and so must not be made under a lock. */
struct sdei_thread *sdei_thread_self(void);

/* Between these two, a thread keeps its record and its shards even if it exits, so that others can
 * go on reading what it counted. The first retains the calling thread, and may give NULL. */
struct sdei_thread *sdei_thread_retain(void);
void sdei_thread_release(struct sdei_thread *thread);

/* Steps through the threads that somebody retains. Start with NULL. */
const struct sdei_thread *sdei_thread_next_retained(const struct sdei_thread *previous);

/* Whether the thread that had this record and this serial has exited. */
static inline bool
sdei_thread_has_exited(const struct sdei_thread *thread, uint64_t serial)
{
    return !atomic_load(&thread->running_in) || atomic_load(&thread->serial) != serial;
}

extern SDEI_TLS _Atomic uint64_t sdei_own_serial;
uint64_t sdei_thread_take_serial(void);

/* Names this thread. Never 0 and never reused; a fork's child keeps its parent's. Signal-safe. */
static inline uint64_t
sdei_thread_serial(void)
{
    uint64_t serial = SDEI_LOAD(&sdei_own_serial);

    return SDEI_UNLIKELY(!serial) ? sdei_thread_take_serial() : serial;
}

/* Blocks every signal on this thread, and returns the mask to restore. */
sigset_t sdei_block_signals(void);
