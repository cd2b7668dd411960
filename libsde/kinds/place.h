/* A place in a multiset's table, which holds one element and its count in 16 bytes. The fewer bytes
 * a large table has, the fewer cache misses and page faults it takes.
 *
 * A "small" element is in the place itself. It has at most 8 bytes, all of them its key, and a type
 * id below 256. Any other is in a "box", to which the place points. The place's tag says which: it
 * is the size and type id of a small element, or else SDEI_TAG_BOXED and 8 bits of the hash.
 *
 * Functions on keys are always inlined, so that hashing and comparing a key of constant size
 * compile to a few instructions.
 */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/compiler.h"
#include "base/hash.h"

enum {
    SDEI_TAG_SIZE_BITS = 4,
    SDEI_TAG_BOXED = (1 << SDEI_TAG_SIZE_BITS) - 1, /* in place of a size */
    SDEI_TAG_BITS = SDEI_TAG_SIZE_BITS + 8,
    SDEI_NO_TAG = 1 << SDEI_TAG_BITS,
};

/* The highest count of one key. At 10 ns each, it takes 17 months of insertions. */
#define SDEI_MAX_KEY_COUNT (UINT64_MAX >> SDEI_TAG_BITS)

struct sdei_key {
    const void *bytes;
    uint32_t size, type_id;
    uint32_t hash;
};

struct sdei_box {
    uint32_t hash, type_id, key_size, size;
    unsigned char bytes[];
};

struct sdei_place {
    uint64_t head; /* the count, above the tag; 0 in an empty place */
    union {
        uint64_t small; /* the bytes, padded with zeros */
        struct sdei_box *box;
    };
};

/* What a place holds. `bytes` points into the place or its box, and begins with the key. */
struct sdei_element {
    const void *bytes;
    uint32_t type_id, key_size, size;
};

static SDEI_ALWAYS_INLINE struct sdei_key
sdei_key_of(const void *bytes, uint32_t size, uint32_t type_id)
{
    return (struct sdei_key){bytes, size, type_id,
                             (uint32_t)XXH3_64bits_withSeed(bytes, size, type_id)};
}

/* The tags of a small element and of a boxed one with this key. The first may be SDEI_NO_TAG. */
static SDEI_ALWAYS_INLINE uint32_t
sdei_key_small_tag(const struct sdei_key *key)
{
    return key->size <= sizeof(uint64_t) && key->type_id <= UINT8_MAX
               ? key->type_id << SDEI_TAG_SIZE_BITS | key->size
               : SDEI_NO_TAG;
}

static SDEI_ALWAYS_INLINE uint32_t
sdei_key_boxed_tag(const struct sdei_key *key)
{
    return key->hash >> 24 << SDEI_TAG_SIZE_BITS | SDEI_TAG_BOXED;
}

/* Only for a key that has a small tag. */
static SDEI_ALWAYS_INLINE uint64_t
sdei_key_as_small(const struct sdei_key *key)
{
    uint64_t small = 0;

    memcpy(&small, key->bytes, key->size);
    return small;
}

static inline uint64_t
sdei_place_count(const struct sdei_place *place)
{
    return place->head >> SDEI_TAG_BITS;
}

static inline bool
sdei_place_has_box(const struct sdei_place *place)
{
    return (place->head & SDEI_TAG_BOXED) == SDEI_TAG_BOXED;
}

static inline size_t
sdei_box_bytes(const struct sdei_box *box)
{
    return sizeof *box + box->size;
}

/* The rest is only for a place that is not empty. */
static SDEI_ALWAYS_INLINE bool
sdei_place_has_key(const struct sdei_place *place, const struct sdei_key *key)
{
    uint32_t tag = place->head % SDEI_NO_TAG;

    if (SDEI_LIKELY(tag == sdei_key_small_tag(key)))
        return place->small == sdei_key_as_small(key);
    return tag == sdei_key_boxed_tag(key) && place->box->type_id == key->type_id &&
           place->box->key_size == key->size && !memcmp(place->box->bytes, key->bytes, key->size);
}

static inline struct sdei_element
sdei_place_element(const struct sdei_place *place)
{
    uint32_t size = place->head & SDEI_TAG_BOXED;

    if (sdei_place_has_box(place))
        return (struct sdei_element){place->box->bytes, place->box->type_id, place->box->key_size,
                                     place->box->size};
    return (struct sdei_element){&place->small, (uint8_t)(place->head >> SDEI_TAG_SIZE_BITS), size,
                                 size};
}

static inline struct sdei_key
sdei_place_key(const struct sdei_place *place)
{
    struct sdei_element element = sdei_place_element(place);

    if (sdei_place_has_box(place))
        return (struct sdei_key){element.bytes, element.key_size, element.type_id,
                                 place->box->hash};
    return sdei_key_of(element.bytes, element.key_size, element.type_id);
}
