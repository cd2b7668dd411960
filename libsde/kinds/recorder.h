/* Recorders: a queue per thread, and a sorted copy once quantiles are read. Their ":CNT" and
 * quantiles are modifier events, of kinds of their own. */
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
    _Atomic size_t element_size;
    _Atomic int type;     /* as in `sorted`, for those who take no lock */
    uintptr_t comparator; /* its address; guarded by the registry lock */

    /* Guards the rest, and the consumers' side of the queues. Recording never takes it. */
    struct sdei_lock lock;
    struct sdei_sorted sorted;
    uint32_t lent_in;    /* the fork epoch while a thread has taken `sorted` away, else 0 */
    uint64_t generation; /* changes whenever a copy that was taken away becomes useless */
    bool is_removed;
    struct sdei_guard guard; /* open while the user's comparator may be called */
};

extern const struct sdei_kind sdei_recorder_kind;
extern const struct sdei_kind sdei_quantile_kind;

struct sdei_status sdei_recorder_append(struct sdei_event *event, size_t size, const void *element);

/* The usual append, of 8 bytes. Returns false if it takes sdei_recorder_append() to decide. */
static inline bool
sdei_recorder_append_word(const struct sdei_event *event, const void *element)
{
    struct sdei_chunk_queue *queue =
        (struct sdei_chunk_queue *)sdei_shard_find(SDEI_LOAD(&event->word_slot));

    if (SDEI_UNLIKELY(!queue))
        return false;

    uint32_t depth =
        sdei_busy_begin(); /* a handler that one of our signals runs might record too */
    bool is_appended = sdei_chunk_queue_append_word(queue, element);

    sdei_busy_restore(depth);
    return is_appended;
}

void sdei_recorder_reset(struct sdei_source *source);

/* The rest is shared by recorder.c and quantile.c. */
#define SDEI_FOR_EACH_QUEUE(queue, recorder)                                                       \
    SDEI_FOR_EACH_SHARD(struct sdei_chunk_queue, queue, &(recorder)->queues)

uint64_t sdei_recorder_length(const struct sdei_recorder *recorder);
void sdei_recorder_lock(struct sdei_recorder *recorder);
void sdei_recorder_unlock(struct sdei_recorder *recorder);
void sdei_quantiles_finish(struct sdei_event *event, struct sdei_source *source);

/* The caller of these three holds the recorder's lock. */
size_t sdei_recorder_measure(const struct sdei_recorder *recorder);
void sdei_recorder_copy_measured(const struct sdei_recorder *recorder, size_t length,
                                 unsigned char *elements);
void sdei_recorder_forget_sorted(struct sdei_recorder *recorder);
