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
    uint64_t first; /* the number of its first element on the queue */
    size_t bytes, capacity, element_size;
    unsigned char data[];
};

struct sdei_chunk_queue {
    struct sdei_shard shard;
    _Atomic(struct sdei_chunk *) head, tail;
    _Atomic uint64_t appended;  /* the holder writes */
    uint64_t words_end;         /* the holder's: where a tail of 8-byte elements ends, or 0 */
    uintptr_t words_origin;     /* and where element 0 would be in it */
    _Atomic uint64_t discarded; /* consumers write these three */
    uint64_t measured;          /* where the present copy ends */
    uint64_t sorted;            /* how far the sorted copy has got */
};

extern const struct sdei_shard_maker sdei_chunk_queue_maker;

/* The usual append: of 8 bytes, to a chunk with room. Returns false, having done nothing, if not.
 */
static inline bool
sdei_chunk_queue_append_word(struct sdei_chunk_queue *queue, const void *element)
{
    uint64_t number = SDEI_LOAD(&queue->appended);

    if (SDEI_UNLIKELY(number >= queue->words_end))
        return false;
    memcpy((void *)(queue->words_origin + number * sizeof(uint64_t)), element, sizeof(uint64_t));
    /* Pairs with the consumers' loads of `appended`: they then see the element. */
    atomic_store_explicit(&queue->appended, number + 1, memory_order_release);
    return true;
}

struct sdei_status sdei_chunk_queue_append(struct sdei_chunk_queue *queue, const void *element,
                                           size_t size);

/* Lock-free and signal-safe. */
uint64_t sdei_chunk_queue_length(const struct sdei_chunk_queue *queue);

/* The rest is for consumers. This copies the elements numbered from `start` up to `end`. */
void sdei_chunk_queue_copy(const struct sdei_chunk_queue *queue, uint64_t start, uint64_t end,
                           size_t element_size, unsigned char *output);
void sdei_chunk_queue_discard(struct sdei_chunk_queue *queue);

/* Frees the last chunk too, if it is all discarded. No thread may be appending. */
void sdei_chunk_queue_trim(struct sdei_chunk_queue *queue);
