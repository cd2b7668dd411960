/* Recorders: a tape per thread, and a sorted copy once quantiles are read. Their ":CNT" and
 * quantiles are modifier events, of kinds of their own. */
#pragma once

#include "base/lock.h"
#include "kinds/event.h"
#include "kinds/sorted.h"
#include "kinds/tape.h"

struct sdei_recorder_details {
    size_t element_size;
    int (*compare)(const void *, const void *);
};

struct sdei_recorder {
    struct sdei_source source;
    struct sdei_shards tapes;
    _Atomic size_t element_size;
    _Atomic int type;     /* as in `sorted`, for those who take no lock */
    uintptr_t comparator; /* its address; guarded by the registry lock */

    /* Guards the rest, and the consumers' side of the tapes. Recording never takes it. */
    struct sdei_lock lock;
    struct sdei_sorted sorted;
    uint32_t lent_in;    /* the fork epoch while a thread has taken `sorted` away, else 0 */
    uint64_t generation; /* changes whenever a copy that was taken away becomes useless */
    bool is_removed;
    struct sdei_gate gate; /* open while the user's comparator may be called */
};

extern const struct sdei_kind sdei_recorder_kind;
extern const struct sdei_kind sdei_record_count_kind;
extern const struct sdei_kind sdei_quantile_kind;

struct sdei_definition sdei_recorder_definition(const struct sdei_recorder_details *details);

struct sdei_status sdei_recorder_append(struct sdei_event *event, size_t size, const void *element);

/* The usual append, of 8 bytes. Returns false if it takes sdei_recorder_append() to decide. */
static inline bool
sdei_recorder_append_word(const struct sdei_event *event, const void *element)
{
    struct sdei_tape *tape = (struct sdei_tape *)sdei_shard_find(SDEI_LOAD(&event->word_slot));

    if (SDEI_UNLIKELY(!tape))
        return false;

    uint32_t depth =
        sdei_busy_begin(); /* a handler that one of our signals runs might record too */
    bool is_appended = sdei_tape_append_word(tape, element);

    sdei_busy_restore(depth);
    return is_appended;
}

void sdei_recorder_reset(struct sdei_event *event);

/* These two return memory for the caller to free, or NULL if there is none to be had.
 * The second also gives NULL for an empty recorder. */
void *sdei_recorder_copy(struct sdei_event *event, uint64_t *count);
void *sdei_quantile_copy(struct sdei_event *event);

/* The type that the built-in comparator of a recorder or quantile implies, or SDEI_NOT_BUILT_IN. */
int sdei_recorder_type(const struct sdei_event *event);
bool sdei_quantile_is_numeric(const struct sdei_event *event);
