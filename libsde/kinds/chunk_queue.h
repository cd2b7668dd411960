/* A chunk queue is one thread's shard of a recorder: a list of chunks of elements, which are
 * numbered from 0 in the order of appending.
 *
 * The queue's holder appends with no lock, and publishes each element by incrementing `appended`. A
 * consumer is a thread that copies or discards elements. It holds the recorder's lock, so there is
 * one at a time. A consumer never frees a chunk that the holder may be writing.
 */
#pragma once

#include <string.h>

#include "base/status.h"
#include "thread/shards.h"

struct sdei_chunk {
    _Atomic(struct sdei_chunk *) next;
    uint64_t first; /* the number, within the queue, of the chunk's first element */
    size_t bytes, capacity, element_size;
    unsigned char data[];
};

struct sdei_chunk_queue {
    struct sdei_shard shard;
    /* The holder adds chunks at the tail, and consumers free them from the head. */
    _Atomic(struct sdei_chunk *) head, tail;
    _Atomic uint64_t appended; /* the holder writes it; any thread reads it */
    /* These two serve the holder's fast path for 8-byte elements. `words_end` is the number of the
     * first element that will not fit in the tail chunk, or 0 to turn the fast path off. Element n
     * goes at the address `words_origin` + 8 * n. */
    uint64_t words_end;
    uintptr_t words_origin;
    /* Consumers write these four element numbers. Any thread may read `discarded`. */
    _Atomic uint64_t discarded;
    uint64_t measured; /* `appended`, as sdei_recorder_measure() last found it */
    uint64_t sorted;   /* the first element that is not in the recorder's sorted copy */
    uint64_t counted;  /* the first that is not in its octaves */
};

/* Makes a new element count. The queue's part in the arena is a tally that repeats `appended`. It
 * goes first, so that other processes never see more elements discarded than appended. */
static inline void
sdei_chunk_queue_publish(struct sdei_chunk_queue *queue, uint64_t appended)
{
    SDEI_STORE(&((struct sdei_tally *)SDEI_LOAD(&queue->shard.part))->value, appended);
    /* Pairs with the consumers' loads of `appended`: they then see the element. */
    atomic_store_explicit(&queue->appended, appended, memory_order_release);
}

/* The holder's fast path, which appends an 8-byte element. Returns false, having done nothing,
 * unless the tail chunk is for such elements and has room. */
static inline bool
sdei_chunk_queue_append_word(struct sdei_chunk_queue *queue, const void *element)
{
    uint64_t number = SDEI_LOAD(&queue->appended);

    if (SDEI_UNLIKELY(number >= queue->words_end))
        return false;
    memcpy((void *)(queue->words_origin + number * sizeof(uint64_t)), element, sizeof(uint64_t));
    sdei_chunk_queue_publish(queue, number + 1);
    return true;
}

struct sdei_status sdei_chunk_queue_append(struct sdei_chunk_queue *queue, const void *element,
                                           size_t size);

/* Lock-free and signal-safe. */
uint64_t sdei_chunk_queue_length(const struct sdei_chunk_queue *queue);

/* Only consumers may call the remaining functions. This one copies the elements numbered from
 * `start` up to, but not including, `end`. */
void sdei_chunk_queue_copy(const struct sdei_chunk_queue *queue, uint64_t start, uint64_t end,
                           size_t element_size, unsigned char *output);
void sdei_chunk_queue_discard(struct sdei_chunk_queue *queue);

/* Frees the tail chunk, which sdei_chunk_queue_discard() leaves, if the queue is empty. No thread
 * may be appending. */
void sdei_chunk_queue_trim(struct sdei_chunk_queue *queue);
