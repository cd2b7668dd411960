/* Per-thread storage.
 *
 * An event that threads write keeps a list of shards, and each thread that writes it holds one.
 * A shard is private memory, and has a "part" in the arena for what other processes read. Every
 * list has a slot number, and a thread finds its part at that index of its own directory. Readers
 * walk the list with no lock.
 *
 * Shards are never freed or merged. A thread that exits lets go of them with their contents intact,
 * and the next thread to need one takes it over. So a reader never misses a count that is being
 * moved, and memory follows the peak number of threads that touched the event.
 */
#pragma once

#include "arena/arena.h"
#include "thread/thread.h"

struct sdei_shard_maker {
    /* Returns a new shard that is never freed, or NULL. `index` numbers it within its list. */
    struct sdei_shard *(*create)(uint32_t index);
    /* Returns a part for the shard, or NULL. It runs for a new shard, and if `is_renewable`, for
     * one whose part was in a parent's arena. Otherwise nobody writes such a shard again. */
    struct sdei_part *(*create_part)(struct sdei_shard *shard);
    bool is_renewable;
    /* Optional. Runs on the new holder, with signals blocked, before its first write. */
    void (*adopt)(struct sdei_shard *shard);
};

/* Walks a list of shards. `type` is the struct whose first member, `shard`, is in the list. */
#define SDEI_FOR_EACH_SHARD(type, each, shards)                                                    \
    for (type * (each) = (type *)atomic_load(&(shards)->first); (each);                            \
         (each) = (type *)(each)->shard.next)

/* Gives a zeroed list a slot of its own. */
void sdei_shards_init(struct sdei_shards *shards);

/* The part of this thread's shard, or NULL if the caller must use sdei_shard_obtain(). */
static inline struct sdei_part *
sdei_part_find(uint32_t slot)
{
    const struct sdei_directory *directory = sdei_directory;

    return SDEI_UNLIKELY(slot >= SDEI_LOAD(&directory->size)) ? NULL
                                                              : SDEI_LOAD(&directory->parts[slot]);
}

/* NULL if a signal handler has forked since the part was found, and this is the child. */
static inline struct sdei_shard *
sdei_shard_of(const struct sdei_part *part)
{
    return (struct sdei_shard *)(uintptr_t)part->shard;
}

/* The shard's part, or NULL if that was in a parent's arena. The caller has noticed any fork. */
static inline struct sdei_part *
sdei_part_of(const struct sdei_shard *shard)
{
    struct sdei_part *part = atomic_load(&shard->part);

    return SDEI_LIKELY(part->block.size) ? part : NULL;
}

/* The shard that a thread holds in this list, or NULL. The thread must be this one, or retained:
 * see sdei_thread_retain(). Signal-safe. */
struct sdei_shard *sdei_shard_held_by(const struct sdei_thread *thread,
                                      const struct sdei_shards *shards);

/* For a hook of SDEI_DISOWNING_COUNTS: makes the shard's part seem to be in a parent's arena. */
void sdei_shard_drop_part(struct sdei_shard *shard);

/* This thread's shard, taking or creating one if need be; NULL if memory is out. It leaves errno
 * alone, and is signal-safe if the maker is. To use it under a lock, call sdei_thread_self() before
 * locking, because a thread's first call of that may reach the host's allocator. */
struct sdei_shard *sdei_shard_obtain(struct sdei_shards *shards,
                                     const struct sdei_shard_maker *maker);

/* Adds to a word of a shard that this thread holds. No other thread writes the word, so the add
 * need only be atomic with respect to this thread's signal handlers. */
static inline void
sdei_own_add(_Atomic uint64_t *word, uint64_t amount)
{
#ifdef SDEI_HAS_SINGLE_ADD
    __asm__ volatile("addq %1, %0" : "+m"(*word) : "er"(amount) : "cc"); /* no lock prefix */
#else
    atomic_fetch_add_explicit(word, amount, memory_order_relaxed);
#endif
}
