/* Recorders. Each thread appends to a chunk queue of its own. Once a quantile has been read, the
 * recorder also keeps a sorted copy of all the elements. Its ":CNT" and its quantiles are
 * modifiers, which have kinds of their own. */
#pragma once

#include "kinds/chunk_queue.h"
#include "kinds/event.h"
#include "kinds/sorted.h"

struct sdei_recorder_details {
    size_t element_size;
    int (*compare)(const void *, const void *);
};

struct sdei_recorder {
    struct sdei_source source;
    struct sdei_shards queues;
    /* These two repeat fields of `sorted` for threads that take no lock. Registration sets them. */
    _Atomic size_t element_size;
    _Atomic int type;
    uintptr_t comparator; /* the comparator's address; protected by the registry lock */

    /* Protects the fields below, and the consumers' side of the queues. Recording never takes it. A
     * reader borrows `sorted` to work on it outside the lock: see struct loan in quantile.c. */
    struct sdei_lock lock;
    struct sdei_sorted sorted;
    uint32_t lent_in;    /* the fork epoch in which `sorted` was borrowed, or 0 if it is here */
    uint64_t generation; /* changes whenever a borrowed copy goes out of date */
    bool is_removed;
    struct sdei_guard guard; /* open while the user's comparator may be called */
};

extern const struct sdei_kind sdei_recorder_kind;
extern const struct sdei_kind sdei_quantile_kind;

struct sdei_status sdei_recorder_append(struct sdei_event *event, size_t size, const void *element);

/* The fast path, for an 8-byte element. If it returns false it has done nothing, and the caller
 * must use sdei_recorder_append(). */
static inline bool
sdei_recorder_append_word(const struct sdei_event *event, const void *element)
{
    const struct sdei_part *part = sdei_part_find(SDEI_LOAD(&event->word_slot));
    struct sdei_chunk_queue *queue = part ? (struct sdei_chunk_queue *)sdei_shard_of(part) : NULL;

    if (SDEI_UNLIKELY(!queue))
        return false;

    /* Being busy puts off the overflow handlers that libsde's signals run. One of them might record
     * too, and the queue allows only one append at a time. */
    uint32_t depth = sdei_busy_begin();
    bool is_appended = sdei_chunk_queue_append_word(queue, element);

    sdei_busy_restore(depth);
    return is_appended;
}

void sdei_recorder_reset(struct sdei_source *source);

/* The rest is shared by recorder.c, quantile.c and octaves.c. */
#define SDEI_FOR_EACH_QUEUE(queue, recorder)                                                       \
    SDEI_FOR_EACH_SHARD(struct sdei_chunk_queue, queue, &(recorder)->queues)

uint64_t sdei_recorder_length(const struct sdei_recorder *recorder);
/* How many elements this process has added since the recorder was last registered or reset. */
uint64_t sdei_recorder_own_length(const struct sdei_recorder *recorder,
                                  const struct sdei_metric *metric);
void sdei_recorder_lock(struct sdei_recorder *recorder);
void sdei_recorder_unlock(struct sdei_recorder *recorder);
void sdei_quantiles_finish(struct sdei_event *event, struct sdei_source *source);

/* The caller of these three functions holds the recorder's lock. */
size_t sdei_recorder_measure(const struct sdei_recorder *recorder);
void sdei_recorder_copy_measured(const struct sdei_recorder *recorder, size_t length,
                                 unsigned char *elements);
void sdei_recorder_forget_sorted(struct sdei_recorder *recorder);

/* So does the caller of these, from octaves.c. The last two take a NULL metric too. */
void sdei_octaves_update(struct sdei_recorder *recorder, struct sdei_metric *metric);
void sdei_octaves_end_life(const struct sdei_metric *metric);
void sdei_octaves_reset(const struct sdei_metric *metric);
