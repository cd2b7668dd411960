/* A hash table that counts elements, by open addressing. The caller guards it. */
#pragma once

#include <stdbool.h>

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
        unsigned char small[sizeof(uint64_t)]; /* saves a cache miss for the usual keys */
        unsigned char *large;
    };
};

struct sdei_multiset {
    struct sdei_element *places;
    size_t capacity, distinct;
    uint64_t total;
};

static inline const unsigned char *
sdei_element_bytes(const struct sdei_element *element)
{
    return element->size <= sizeof element->small ? element->small : element->large;
}

struct sdei_key sdei_key_of(const void *bytes, uint32_t size, uint32_t type_id);

/* The element is the `size` bytes that begin with the key. */
struct sdei_status sdei_multiset_insert(struct sdei_multiset *set, const struct sdei_key *key,
                                        uint32_t size);
void sdei_multiset_remove(struct sdei_multiset *set, const struct sdei_key *key);
void sdei_multiset_clear(struct sdei_multiset *set);

/* In falling order, padded with 0. */
void sdei_multiset_highest_counts(const struct sdei_multiset *set, uint64_t *counts,
                                  size_t capacity);
