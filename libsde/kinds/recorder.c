#include "kinds/recorder.h"

#include <stdlib.h>

#include "base/memory.h"
#include "kinds/figure.h"
#include "kinds/metric.h"
#include "layout/bins.h"

static struct sdei_shard *
create_queue(uint32_t index)
{
    (void)index;
    return sdei_alloc_lines(sizeof(struct sdei_chunk_queue));
}

static struct sdei_part *
create_tally(struct sdei_shard *shard)
{
    return sdei_metric_add_tally(
        &SDEI_CONTAINER_OF(shard->list, struct sdei_recorder, queues)->source, shard,
        atomic_load(&((struct sdei_chunk_queue *)shard)->appended));
}

struct sdei_status
sdei_recorder_append(struct sdei_event *event, size_t size, const void *element)
{
    static const struct sdei_shard_maker maker = {create_queue, create_tally, true, NULL};

    if (!atomic_load(&event->is_enabled))
        return SDEI_OK;

    struct sdei_recorder *recorder = (void *)sdei_event_source_if(event, &sdei_recorder_kind);

    if (!recorder)
        return SDEI_INVALID("not a recorder");
    if (size != atomic_load(&recorder->element_size))
        return SDEI_INVALID("the size is not the recorder's element size");
    if (!element)
        return SDEI_INVALID("the element is NULL");

    struct sdei_chunk_queue *queue = (void *)sdei_shard_obtain(&recorder->queues, &maker);

    sdei_busy_begin();

    struct sdei_status status =
        queue ? sdei_chunk_queue_append(queue, element, size) : SDEI_NO_MEMORY;

    sdei_busy_end();
    return status;
}

uint64_t
sdei_recorder_length(const struct sdei_recorder *recorder)
{
    uint64_t length = 0;

    SDEI_FOR_EACH_QUEUE(queue, recorder)
        length += sdei_chunk_queue_length(queue);
    return length;
}

/* Replaces the sorted copy with an empty one, and makes any borrowed copy out of date. It does not
 * free the old elements. The caller holds the lock. */
void
sdei_recorder_forget_sorted(struct sdei_recorder *recorder)
{
    recorder->sorted = sdei_sorted_empty_like(&recorder->sorted);
    recorder->lent_in = 0;
    recorder->generation++;
    SDEI_FOR_EACH_QUEUE(queue, recorder)
        queue->sorted = atomic_load(&queue->discarded);
}

/* In a fork's child, a lost thread may have held the lock or borrowed the sorted copy. That copy is
 * the only thing that it can have left unusable, so the child forgets it and sorts again. */
void
sdei_recorder_lock(struct sdei_recorder *recorder)
{
    if (sdei_lock(&recorder->lock, SDEI_RANK_COLLECTION) ||
        (recorder->lent_in && recorder->lent_in != sdei_fork_epoch()))
        sdei_recorder_forget_sorted(recorder);
}

void
sdei_recorder_unlock(struct sdei_recorder *recorder)
{
    sdei_unlock(&recorder->lock, SDEI_RANK_COLLECTION);
}

/* Stores each queue's present end in its `measured`, and returns the number of elements up to those
 * ends. A copy then stops at those ends, though threads go on appending. A queue that is created
 * later has a `measured` of 0, and so is left out. The caller holds the lock. */
size_t
sdei_recorder_measure(const struct sdei_recorder *recorder)
{
    size_t length = 0;

    SDEI_FOR_EACH_QUEUE(queue, recorder) {
        queue->measured = atomic_load(&queue->appended);
        length += queue->measured - atomic_load(&queue->discarded);
    }
    return length;
}

/* A queue's tail chunk can be freed only if no thread may be writing it. That is true of this
 * thread's own queue, and of the queues that have no holder. We take those out of their pool while
 * we trim them, so that no thread can become their holder meanwhile. */
static void
trim_idle_queues(struct sdei_recorder *recorder)
{
    const struct sdei_part *part = sdei_part_find(recorder->queues.slot);
    struct sdei_chunk_queue *own = part ? (struct sdei_chunk_queue *)sdei_shard_of(part) : NULL;
    struct sdei_pool trimmed = {0};
    struct sdei_link *link;

    if (own)
        sdei_chunk_queue_trim(own);
    while ((link = sdei_pool_take(&recorder->queues.unheld))) {
        sdei_chunk_queue_trim((struct sdei_chunk_queue *)link);
        sdei_pool_put(&trimmed, link);
    }
    while ((link = sdei_pool_take(&trimmed)))
        sdei_pool_put(&recorder->queues.unheld, link);
}

/* The caller holds the lock. */
static void
discard_all(struct sdei_recorder *recorder)
{
    SDEI_FOR_EACH_QUEUE(queue, recorder)
        sdei_chunk_queue_discard(queue);
    trim_idle_queues(recorder);
    sdei_sorted_clear(&recorder->sorted);
    sdei_recorder_forget_sorted(recorder);
}

static void
release_recorder(struct sdei_source *source)
{
    struct sdei_recorder *recorder = (struct sdei_recorder *)source;

    sdei_recorder_lock(recorder);
    discard_all(recorder);
    sdei_recorder_unlock(recorder);
}

static uint64_t
count_appended(const struct sdei_recorder *recorder)
{
    uint64_t count = 0;

    SDEI_FOR_EACH_QUEUE(queue, recorder)
        count += atomic_load(&queue->appended);
    return count;
}

static uint64_t
count_discarded(const struct sdei_recorder *recorder)
{
    uint64_t count = 0;

    SDEI_FOR_EACH_QUEUE(queue, recorder)
        count += atomic_load(&queue->discarded);
    return count;
}

/* A recorder's metric is all that was ever appended, less its origin. Its `floor` is what a reset
 * takes it back to: the elements of earlier lives, and those that were there at the fork. */
static void
show_recorder(struct sdei_source *source, struct sdei_metric *metric, enum sdei_showing showing)
{
    const struct sdei_recorder *recorder = (const struct sdei_recorder *)source;
    uint64_t discarded = count_discarded(recorder);

    if (showing == SDEI_SHOW_REVIVED) {
        SDEI_STORE(&metric->floor, discarded - SDEI_LOAD(&metric->origin));
        return;
    }
    SDEI_STORE(&metric->value, count_appended(recorder));
    SDEI_STORE(&metric->origin, discarded);
    SDEI_STORE(&metric->inherited, SDEI_LOAD(&metric->value) - discarded);
    SDEI_STORE(&metric->floor, SDEI_LOAD(&metric->inherited));
}

uint64_t
sdei_recorder_own_length(const struct sdei_recorder *recorder, const struct sdei_metric *metric)
{
    return count_appended(recorder) - atomic_load(&metric->origin) - atomic_load(&metric->floor);
}

void
sdei_recorder_reset(struct sdei_source *source)
{
    struct sdei_recorder *recorder = (struct sdei_recorder *)source;
    struct sdei_metric *metric = sdei_metric_obtain(source);

    sdei_recorder_lock(recorder);
    discard_all(recorder);
    sdei_octaves_reset(metric);
    if (metric)
        atomic_store(&metric->origin, count_discarded(recorder) - atomic_load(&metric->floor));
    sdei_recorder_unlock(recorder);
}

/* Copies the `length` elements that sdei_recorder_measure() found. Queues are listed newest first,
 * so filling from the end puts the first thread's elements first. */
void
sdei_recorder_copy_measured(const struct sdei_recorder *recorder, size_t length,
                            unsigned char *elements)
{
    size_t size = recorder->sorted.element_size;

    SDEI_FOR_EACH_QUEUE(queue, recorder) {
        uint64_t start = atomic_load(&queue->discarded);

        if (queue->measured <= start)
            continue;
        length -= queue->measured - start;
        sdei_chunk_queue_copy(queue, start, queue->measured, size, elements + length * size);
    }
}

/* The host's malloc must not run under the lock, so the array is allocated first. If the recorder
 * has outgrown the array by the time we hold the lock, we try again with a larger one. */
static void *
copy_elements(struct sdei_source *source, bool is_take, uint64_t *count)
{
    struct sdei_recorder *recorder = (struct sdei_recorder *)source;
    size_t room = sdei_recorder_length(recorder) * atomic_load(&recorder->element_size);

    (void)is_take;
    for (unsigned char *elements; (elements = sdei_alloc_for_caller(room)); free(elements)) {
        sdei_recorder_lock(recorder);

        size_t length = sdei_recorder_measure(recorder),
               bytes = length * recorder->sorted.element_size;

        if (bytes <= room)
            sdei_recorder_copy_measured(recorder, length, elements);
        sdei_recorder_unlock(recorder);
        *count = length;
        if (bytes <= room)
            return elements;
        room = 2 * bytes;
    }
    *count = 0;
    return NULL;
}

static int
built_in_type(const struct sdei_recorder_details *details)
{
    static const struct {
        int (*compare)(const void *, const void *);
        size_t size;
    } built_in[] = {
        [PAPI_SDE_long_long] = {papi_sde_compare_long_long, sizeof(long long)},
        [PAPI_SDE_int] = {papi_sde_compare_int, sizeof(int)},
        [PAPI_SDE_double] = {papi_sde_compare_double, sizeof(double)},
        [PAPI_SDE_float] = {papi_sde_compare_float, sizeof(float)},
    };

    for (int type = 0; type < (int)SDEI_COUNT_OF(built_in); type++)
        if (details->compare == built_in[type].compare &&
            details->element_size == built_in[type].size)
            return type;
    return SDEI_NOT_BUILT_IN;
}

static void
init_recorder(struct sdei_source *source)
{
    sdei_shards_init(&((struct sdei_recorder *)source)->queues);
}

static bool
open_recorder(struct sdei_source *source, const void *new_details, bool is_revival)
{
    const struct sdei_recorder_details *details = new_details;
    struct sdei_recorder *recorder = (struct sdei_recorder *)source;

    sdei_recorder_lock(recorder);
    discard_all(recorder);
    recorder->sorted = (struct sdei_sorted){.element_size = details->element_size,
                                            .compare = details->compare,
                                            .type = built_in_type(details)};
    recorder->comparator = (uintptr_t)details->compare;
    recorder->is_removed = false;
    if (details->compare && recorder->sorted.type == SDEI_NOT_BUILT_IN)
        sdei_guard_open(&recorder->guard);
    atomic_store(&recorder->element_size, details->element_size);
    atomic_store(&recorder->type, recorder->sorted.type);
    sdei_recorder_unlock(recorder);
    return is_revival;
}

static void
enable_recorder(struct sdei_event *event, struct sdei_source *source, bool is_enabled)
{
    const struct sdei_recorder *recorder = (const struct sdei_recorder *)source;
    bool has_words = atomic_load(&recorder->element_size) == sizeof(uint64_t);

    atomic_store(&event->word_slot, is_enabled && has_words ? recorder->queues.slot : 0);
}

static void
close_recorder(struct sdei_source *source)
{
    struct sdei_recorder *recorder = (struct sdei_recorder *)source;
    const struct sdei_metric *metric = sdei_metric_of(source);

    sdei_recorder_lock(recorder);
    sdei_octaves_end_life(metric);
    recorder->is_removed = true;
    sdei_recorder_unlock(recorder);
}

static const struct sdei_guard *
guard_of(const struct sdei_source *source)
{
    return &((const struct sdei_recorder *)source)->guard;
}

static bool
recorder_points_into(const struct sdei_source *source, struct sdei_range range)
{
    return sdei_range_holds(range, ((const struct sdei_recorder *)source)->comparator);
}

static bool
sample_count(struct sdei_source *source, enum sdei_sampling sampling, struct sdei_sample *sample)
{
    (void)sampling;
    sample->level.bits = sdei_recorder_length(sdei_figure_parent(source));
    return true;
}

static const struct sdei_kind count_kind = {
    SDEI_FIGURE_ROW,          .is_plain_number = true, .is_array_length = true,
    .form = SDEI_FORM_PARENT, .sample = sample_count,
};

static const struct sdei_modifier modifiers[] = {
    {SDEI_COUNT_SUFFIX, "Number of recorded elements.", &count_kind, SDEI_BINS_COUNT,
     .merge = SDEI_MERGE_SUM},
    {":MIN", "Smallest recorded element.", &sdei_quantile_kind, SDEI_BINS_MINIMUM,
     .merge = SDEI_MERGE_MINIMUM},
    {":Q1", "First quartile of the recorded elements.", &sdei_quantile_kind, 250,
     .merge = SDEI_MERGE_MEAN},
    {":MED", "Median of the recorded elements.", &sdei_quantile_kind, 500,
     .merge = SDEI_MERGE_MEAN},
    {":Q3", "Third quartile of the recorded elements.", &sdei_quantile_kind, 750,
     .merge = SDEI_MERGE_MEAN},
    {":MAX", "Largest recorded element.", &sdei_quantile_kind, SDEI_BINS_MAXIMUM,
     .merge = SDEI_MERGE_MAXIMUM},
};

const struct sdei_kind sdei_recorder_kind = {
    .name = "recorder",
    .number = SDE_KIND_RECORDER,
    .size = sizeof(struct sdei_recorder),
    .items = "values",
    .modifiers = modifiers,
    .modifier_count = SDEI_COUNT_OF(modifiers),
    .example_details = &(const struct sdei_recorder_details){sizeof(int), papi_sde_compare_int},
    .is_always_instant = true,
    .form = SDEI_FORM_SUM,
    .init = init_recorder,
    .open = open_recorder,
    .enable = enable_recorder,
    .close = close_recorder,
    .release = release_recorder,
    .points_into = recorder_points_into,
    .guard = guard_of,
    .finish = sdei_quantiles_finish,
    .copy_out = copy_elements,
    .show = show_recorder,
    .disown = sdei_metric_disown_items,
};
