/* Per-thread storage.
 *
 * An event that threads write keeps a list of shards, and a thread that writes it holds one. The
 * thread finds it through its directory, indexed by the list's slot. Readers walk the list.
 *
 * Shards are never freed or merged. A thread that exits lets go of them with their contents
 * intact, and the next thread to need one takes it over. So no count is ever in transit, and
 * memory follows the peak number of threads that touched the event.
 */
#pragma once

#include "thread/thread.h"

struct sdei_shard_maker {
    /* Returns a new record that is never freed, or NULL. `index` numbers it within its list. */
    struct sdei_shard *(*create)(uint32_t index);
    /* Optional. Runs on the new holder, with signals blocked, before its first write. */
    void (*adopt)(struct sdei_shard *shard);
};

/* Walks a list of shards, each as the record of `type` that begins with it. */
#define SDEI_FOR_EACH_SHARD(type, each, shards)                                                    \
    for (type * (each) = (type *)atomic_load(&(shards)->first); (each);                            \
         (each) = (type *)(each)->shard.next)

void sdei_shards_init(struct sdei_shards *shards);

/* This thread's shard, or NULL if it holds none yet. */
static inline struct sdei_shard *
sdei_shard_find(uint32_t slot)
{
    const struct sdei_directory *directory = sdei_directory;

    return SDEI_UNLIKELY(slot >= directory->size) ? NULL : SDEI_LOAD(&directory->shards[slot]);
}

/* The shard that a retained thread holds, or NULL. Signal-safe. */
static inline struct sdei_shard *
sdei_shard_held_by(const struct sdei_thread *thread, const struct sdei_shards *shards)
{
    const struct sdei_directory *directory = atomic_load(&thread->directory);

    return shards->slot < directory->size ? atomic_load(&directory->shards[shards->slot]) : NULL;
}

/* This thread's shard, taking or creating one if need be; NULL if memory is out. It leaves errno
 * alone, and is signal-safe if the maker is. Before a lock, call sdei_thread_self(). */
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
