/* A hash table that counts elements, by open addressing. The caller protects it with a lock. A fork
 * may interrupt a change at any point, and sdei_multiset_repair() can then make the child's table
 * consistent again.
 *
 * It is the only hash table besides base/table.h. That one points to its records, which would cost
 * the set-insert benchmarks a second cache miss, and it cannot remove a record.
 */
#pragma once

#include "base/status.h"
#include "kinds/place.h"

struct sdei_multiset {
    struct sdei_place *places;
    size_t capacity, distinct;
    uint64_t total;

    /* `places` and `capacity` cannot change in one store. Their next values are written here first,
     * so that a fork's child can finish the change if it finds `is_switching` set. */
    struct sdei_place *next_places;
    size_t next_capacity;
    bool is_switching;
};

static SDEI_ALWAYS_INLINE struct sdei_place *
sdei_multiset_find(const struct sdei_multiset *set, const struct sdei_key *key)
{
    for (size_t i = key->hash; SDEI_LIKELY(set->places); i++) {
        struct sdei_place *place = &set->places[i & (set->capacity - 1)];

        if (SDEI_UNLIKELY(!place->head))
            break;
        if (SDEI_LIKELY(sdei_place_has_key(place, key)))
            return place;
    }
    return NULL;
}

/* Starts to fetch the key's place. Called before the lock is taken, it lets the cache misses of
 * successive insertions overlap. The address may be out of date, which does no harm. */
static inline void
sdei_multiset_prefetch(const struct sdei_multiset *set, const struct sdei_key *key)
{
    const size_t cached_places = 1 << 15; /* a table up to this size stays in a core's own cache */
    size_t capacity = __atomic_load_n(&set->capacity, __ATOMIC_RELAXED);

    if (SDEI_UNLIKELY(capacity > cached_places))
        __builtin_prefetch(
            (const void *)((uintptr_t)__atomic_load_n(&set->places, __ATOMIC_RELAXED) +
                           (key->hash & (capacity - 1)) * sizeof *set->places));
}

/* The slow path of sdei_multiset_insert(), for a key that is not in the set yet. */
struct sdei_status sdei_multiset_add(struct sdei_multiset *set, struct sdei_key key, uint32_t size,
                                     uint64_t count);

/* Adds `count` to the key's count. If the key is new, its element is the `size` bytes at
 * `key->bytes`, of which the first `key->size` are the key. */
static SDEI_ALWAYS_INLINE struct sdei_status
sdei_multiset_insert(struct sdei_multiset *set, const struct sdei_key *key, uint32_t size,
                     uint64_t count)
{
    struct sdei_place *place = sdei_multiset_find(set, key);

    if (SDEI_UNLIKELY(!place))
        return sdei_multiset_add(set, *key, size, count);
    if (SDEI_UNLIKELY(sdei_place_count(place) > SDEI_MAX_KEY_COUNT - count))
        return SDEI_INVALID("the key's count is at its limit, 2^52 - 1");
    place->head += count << SDEI_TAG_BITS;
    set->total += count;
    return SDEI_OK;
}

void sdei_multiset_remove(struct sdei_multiset *set, const struct sdei_key *key);
void sdei_multiset_clear(struct sdei_multiset *set);
void sdei_multiset_repair(struct sdei_multiset *set);

/* Gives the set these contents, and returns those it had. */
struct sdei_multiset sdei_multiset_exchange(struct sdei_multiset *set, struct sdei_multiset next);

/* Fills `counts` with the `capacity` highest counts, highest first, and pads it with 0. */
void sdei_multiset_highest_counts(const struct sdei_multiset *set, uint64_t *counts,
                                  size_t capacity);
