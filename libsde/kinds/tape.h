/* One thread's part of a recorder: a queue of chunks with one writer and no lock.
 *
 * The holder appends, and publishes each element by counting it. Consumers, one at a time under
 * the recorder's lock, copy and discard. They never free the chunk that is being written.
 */
#pragma once

#include <string.h>

#include "base/status.h"
#include "thread/shards.h"

struct sdei_chunk {
    _Atomic(struct sdei_chunk *) next;
    uint64_t first; /* the number of its first element on the tape */
    size_t bytes, capacity, element_size;
    unsigned char data[];
};

struct sdei_tape {
    struct sdei_shard shard;
    _Atomic(struct sdei_chunk *) head, tail;
    _Atomic uint64_t appended;  /* the holder writes */
    _Atomic uint64_t discarded; /* consumers write these three */
    uint64_t measured;          /* where the present copy ends */
    uint64_t sorted;            /* how far the sorted copy has got */

    /* Tapes are on the heap, where leak checkers follow them, so this keeps them apart. */
    char padding[SDEI_CACHE_LINE];
};

extern const struct sdei_shard_maker sdei_tape_maker;

/* Returns false if the tape needs a new chunk first. */
static inline bool
sdei_tape_append(struct sdei_tape *tape, const void *element, size_t size)
{
    struct sdei_chunk *chunk = SDEI_LOAD(&tape->tail);
    uint64_t number = SDEI_LOAD(&tape->appended);

    if (SDEI_UNLIKELY(!chunk || number - chunk->first == chunk->capacity ||
                      chunk->element_size != size))
        return false;

    unsigned char *place = chunk->data + (number - chunk->first) * size;

    memcpy(place, element, size);
    /* Pairs with the consumers' loads of `appended`: they then see the element. */
    atomic_store_explicit(&tape->appended, number + 1, memory_order_release);
    return true;
}

struct sdei_status sdei_tape_extend(struct sdei_tape *tape, size_t element_size);

/* Lock-free and signal-safe. */
uint64_t sdei_tape_length(const struct sdei_tape *tape);

/* The rest is for consumers. This copies the elements numbered from `start` up to `end`. */
void sdei_tape_copy(const struct sdei_tape *tape, uint64_t start, uint64_t end, size_t element_size,
                    unsigned char *output);
void sdei_tape_discard(struct sdei_tape *tape, const struct sdei_shards *shards);
