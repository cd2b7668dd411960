/* Per-thread storage.
 *
 * An event that threads write keeps a list of shards, and a thread that writes it holds one. The
 * thread finds it through a private directory, indexed by the list's slot. Readers walk the list.
 *
 * Shards are never freed or merged. A thread that exits lets go of them with their contents
 * intact, and the next thread to need one takes it over. So no count is ever in transit, and
 * memory follows the peak number of threads that touched the event.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/compiler.h"

#if defined(__x86_64__) && defined(__LP64__) && !defined(SDEI_PORTABLE)
#define SDEI_HAS_SINGLE_ADD 1
#endif

/* The first member of each kind's per-thread record. */
struct sdei_shard {
    struct sdei_shard *next;      /* constant once listed */
    struct sdei_shard *next_held; /* the holder's */
    _Atomic uint32_t held_as;     /* the slot, or 0 if free; taking it passes on the contents */
    _Atomic uint32_t tag;         /* for the record's kind to use */
};

struct sdei_shards {
    _Atomic(struct sdei_shard *) first; /* any thread pushes and reads */
    uint32_t slot;
};

/* Read and written only by its thread and that thread's signal handlers. Slot 0 is always empty,
 * which lets an event turn its fast path off. */
struct sdei_directory {
    size_t size;
    struct sdei_shard *shards[];
};

extern SDEI_TLS struct sdei_directory *sdei_directory;

struct sdei_shard_maker {
    /* Returns a new record that is never freed, or NULL. */
    struct sdei_shard *(*create)(void);
    /* Optional. Runs on the new holder, with signals blocked, before its first write. */
    void (*adopt)(struct sdei_shards *shards, struct sdei_shard *shard);
};

void sdei_shards_init(struct sdei_shards *shards);

/* This thread's shard, or NULL if it holds none yet. */
static inline struct sdei_shard *
sdei_shard_find(uint32_t slot)
{
    const struct sdei_directory *directory = sdei_directory;

    return SDEI_UNLIKELY(slot >= directory->size) ? NULL : directory->shards[slot];
}

/* This thread's shard, taking or creating one if need be; NULL if memory is out. It leaves errno
 * alone, and is signal-safe if the maker is. */
struct sdei_shard *sdei_shard_obtain(struct sdei_shards *shards,
                                     const struct sdei_shard_maker *maker);

/* Adds to a word of one's own shard, in a way that a signal cannot split. */
static inline void
sdei_own_add(_Atomic uint64_t *word, uint64_t amount)
{
#ifdef SDEI_HAS_SINGLE_ADD
    __asm__ volatile("addq %1, %0" : "+m"(*word) : "er"(amount) : "cc"); /* no lock prefix */
#else
    atomic_fetch_add_explicit(word, amount, memory_order_relaxed);
#endif
}

/* Keeps every thread off a shard that none holds, until it is given back. */
static inline bool
sdei_shard_borrow(const struct sdei_shards *shards, struct sdei_shard *shard)
{
    uint32_t held_as = atomic_load(&shard->held_as);

    return !held_as && atomic_compare_exchange_strong(&shard->held_as, &held_as, shards->slot);
}

static inline void
sdei_shard_give_back(struct sdei_shard *shard)
{
    atomic_store(&shard->held_as, 0);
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

/* Sets the one function that runs on an exiting thread, before it lets go of its shards. */
void sdei_thread_on_exit(void (*hook)(void));
