/* A hash table that counts elements, by open addressing. The caller protects it with a lock. A fork
 * may interrupt a change at any point, and sdei_multiset_repair() can then make the child's table
 * consistent again.
 *
 * It is the only hash table besides base/table.h. That one points to its records, which would cost
 * the set-insert benchmarks a second cache miss, and it cannot remove a record.
 */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/compiler.h"
#include "base/hash.h"
#include "base/status.h"

struct sdei_key {
    const void *bytes;
    uint32_t size, type_id;
    uint32_t hash;
};

struct sdei_element {
    uint64_t count; /* 0 in an empty place */
    uint32_t hash, type_id, key_size, size;
    union {
        unsigned char small[sizeof(uint64_t)]; /* stored in place, which saves a cache miss */
        unsigned char *large;
    };
};

struct sdei_multiset {
    struct sdei_element *places;
    size_t capacity, distinct;
    uint64_t total;

    /* `places` and `capacity` cannot change in one store. Their next values are written here first,
     * so that a fork's child can finish the change if it finds `is_switching` set. */
    struct sdei_element *next_places;
    size_t next_capacity;
    bool is_switching;
};

static inline bool
sdei_element_is_large(const struct sdei_element *element)
{
    return element->size > sizeof element->small;
}

static inline const unsigned char *
sdei_element_bytes(const struct sdei_element *element)
{
    return sdei_element_is_large(element) ? element->large : element->small;
}

/* The next three functions are always inlined, so that hashing and comparing a key of constant size
 * compile to a few instructions. */
static SDEI_ALWAYS_INLINE struct sdei_key
sdei_key_of(const void *bytes, uint32_t size, uint32_t type_id)
{
    return (struct sdei_key){bytes, size, type_id,
                             (uint32_t)XXH3_64bits_withSeed(bytes, size, type_id)};
}

static SDEI_ALWAYS_INLINE struct sdei_element *
sdei_multiset_find(const struct sdei_multiset *set, const struct sdei_key *key)
{
    for (size_t i = key->hash; set->places; i++) {
        struct sdei_element *element = &set->places[i & (set->capacity - 1)];

        if (element->hash == key->hash && element->type_id == key->type_id &&
            element->key_size == key->size && element->count &&
            !memcmp(sdei_element_bytes(element), key->bytes, key->size))
            return element;
        if (!element->count)
            break;
    }
    return NULL;
}

/* Adds 1 to the key's count. Returns false, having done nothing, if the key is not in the set. */
static SDEI_ALWAYS_INLINE bool
sdei_multiset_count_again(struct sdei_multiset *set, const struct sdei_key *key)
{
    struct sdei_element *element = sdei_multiset_find(set, key);

    if (element) {
        element->count++;
        set->total++;
    }
    return element;
}

/* Adds an element whose key is not in the set yet. The element is the `size` bytes at `key->bytes`,
 * of which the first `key->size` are its key. */
struct sdei_status sdei_multiset_add(struct sdei_multiset *set, const struct sdei_key *key,
                                     uint32_t size, uint64_t count);
void sdei_multiset_remove(struct sdei_multiset *set, const struct sdei_key *key);
void sdei_multiset_clear(struct sdei_multiset *set);
void sdei_multiset_repair(struct sdei_multiset *set);

/* Gives the set these contents, and returns those it had. */
struct sdei_multiset sdei_multiset_exchange(struct sdei_multiset *set, struct sdei_multiset next);

static inline struct sdei_key
sdei_element_key(const struct sdei_element *element)
{
    return (struct sdei_key){sdei_element_bytes(element), element->key_size, element->type_id,
                             element->hash};
}

/* Fills `counts` with the `capacity` highest counts, highest first, and pads it with 0. */
void sdei_multiset_highest_counts(const struct sdei_multiset *set, uint64_t *counts,
                                  size_t capacity);
