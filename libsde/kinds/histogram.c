#include "kinds/histogram.h"

#include "base/memory.h"
#include "kinds/figure.h"
#include "kinds/metric.h"
#include "layout/bins.h"
#include "thread/shards.h"

_Static_assert(sizeof(struct sdei_bins) <= 32 * 1024, "the documented size");

/* One thread's shard. Its holder writes the bins that are its part, and a registration zeroes them.
 * Any thread reads them with no lock. */
struct thread_bins {
    struct sdei_shard shard;
    /* A copy for a fork's child, which only reads it. Any thread writes it while a fork is in
     * progress. It is NULL until then. With a private arena, the child sets it. */
    _Atomic(struct sdei_bins *) saved;
};

struct histogram {
    struct sdei_source source;
    struct sdei_shards shards;
};

#define FOR_EACH_THREAD(each, source)                                                              \
    SDEI_FOR_EACH_SHARD(struct thread_bins, each, &((const struct histogram *)(source))->shards)

static struct sdei_shard *
create_shard(uint32_t index)
{
    (void)index;
    return sdei_alloc_forever(sizeof(struct thread_bins));
}

static struct sdei_part *
create_bins(struct sdei_shard *shard)
{
    return (struct sdei_part *)sdei_metric_add_bins(
        &SDEI_CONTAINER_OF(shard->list, struct histogram, shards)->source, shard);
}

/* NULL if the shard is inherited, and there was nothing to save or no memory to save it in. */
static struct sdei_bins *
bins_of(const struct thread_bins *thread)
{
    struct sdei_bins *bins = (struct sdei_bins *)sdei_part_of(&thread->shard);

    return bins ? bins : atomic_load(&thread->saved);
}

static void
save_bins(struct thread_bins *thread)
{
    const struct sdei_bins *bins = (const struct sdei_bins *)sdei_part_of(&thread->shard);

    if (bins && !atomic_load(&thread->saved))
        atomic_compare_exchange_strong(&thread->saved, &(struct sdei_bins *){NULL},
                                       sdei_alloc_lines(sizeof *bins));
    if (bins && atomic_load(&thread->saved))
        sdei_bins_copy(atomic_load(&thread->saved), bins);
}

static void
save_histogram(struct sdei_source *source)
{
    FOR_EACH_THREAD(each, source)
        save_bins(each);
}

/* The inherited bins become saved ones, and the child's threads count in new bins. */
static void
disown_bins(struct sdei_source *source, struct sdei_metric *metric)
{
    FOR_EACH_THREAD(each, source) {
        struct sdei_bins *bins = (struct sdei_bins *)sdei_part_of(&each->shard);

        if (bins) {
            atomic_store(&each->saved, bins);
            sdei_shard_drop_part(&each->shard);
        }
    }
    sdei_store_if_changed(&metric->link, 0);
    sdei_store_if_changed(&metric->floor, 0);
}

/* A reader may see some of these updates before the others, and layout/bins.c allows for that. */
static inline int
add_value(struct sdei_bins *bins, uint64_t value)
{
    sdei_raise_to(&bins->maximum, value);
    sdei_raise_to(&bins->inverted_minimum, ~value);
    sdei_own_add(&bins->buckets[sdei_bucket_of(value)], 1);
    sdei_own_add(&bins->low_sum, value & UINT32_MAX);
    if (SDEI_UNLIKELY(value >> SDEI_HALF_BITS))
        sdei_own_add(&bins->high_sum, value >> SDEI_HALF_BITS);
    return SDE_OK;
}

static struct sdei_status
add_to_new_shard(struct histogram *histogram, uint64_t value)
{
    static const struct sdei_shard_maker maker = {create_shard, create_bins, false, NULL};
    struct sdei_shard *shard = sdei_shard_obtain(&histogram->shards, &maker);

    if (!shard)
        return SDEI_NO_MEMORY;
    add_value((struct sdei_bins *)atomic_load(&shard->part), value);
    if (!sdei_sharing_is_steady())
        save_bins((struct thread_bins *)shard);
    return SDEI_OK;
}

SDEI_NOINLINE static int
record_slowly(struct sdei_event *event, int64_t value)
{
    struct histogram *histogram = (void *)sdei_event_source_if(event, &sdei_histogram_kind);
    struct sdei_status status = SDEI_OK;

    if (value < 0)
        status = SDEI_INVALID("the value is negative");
    else if (atomic_load(&event->is_enabled))
        status = histogram ? add_to_new_shard(histogram, (uint64_t)value)
                           : SDEI_INVALID("not a histogram");
    return sdei_report("sde_histogram_record", event->name, status);
}

__attribute__((aligned(SDEI_CACHE_LINE))) int
sdei_histogram_record(struct sdei_event *event, int64_t value)
{
    struct sdei_part *bins = sdei_part_find(~atomic_load(&event->word_slot));

    if (SDEI_UNLIKELY(!bins || value < 0))
        return record_slowly(event, value);
    return add_value((struct sdei_bins *)bins, (uint64_t)value);
}

static uint64_t
count_in(const void *histogram, size_t bucket)
{
    uint64_t count = 0;

    FOR_EACH_THREAD(each, histogram) {
        const struct sdei_bins *bins = bins_of(each);

        count += bins ? SDEI_LOAD(&bins->buckets[bucket]) : 0;
    }
    return count;
}

size_t
sdei_histogram_buckets(const struct sdei_source *histogram, struct sde_bucket *buckets,
                       size_t capacity)
{
    size_t found = 0;

    sdei_sharing_notice_fork();
    for (size_t bucket = 0; bucket < SDEI_BUCKETS; bucket++) {
        uint64_t count = count_in(histogram, bucket);

        if (count && found++ < capacity)
            buckets[found - 1] = (struct sde_bucket){
                sdei_bucket_bottom(bucket),
                bucket + 1 < SDEI_BUCKETS ? sdei_bucket_bottom(bucket + 1) - 1 : INT64_MAX, count};
    }
    return found;
}

static bool
sample_figure(struct sdei_source *source, enum sdei_sampling sampling, struct sdei_sample *sample)
{
    struct sdei_distribution all = {.count_in = count_in, .histogram = sdei_figure_parent(source)};

    (void)sampling;
    sdei_sharing_notice_fork();
    FOR_EACH_THREAD(each, all.histogram)
        if (bins_of(each))
            sdei_distribution_include(&all, bins_of(each));
    sample->level = sdei_distribution_figure(&all, sdei_figure_number(source));
    return true;
}

static bool
figure_is_real(const struct sdei_source *source)
{
    return sdei_figure_number(source) == SDEI_BINS_MEAN;
}

static void
show_figure(struct sdei_source *source, struct sdei_metric *metric, enum sdei_showing showing)
{
    (void)showing;
    SDEI_STORE(&metric->value, (uint64_t)(int64_t)sdei_figure_number(source));
    SDEI_STORE(&metric->type, figure_is_real(source) ? SDEI_DOUBLE : SDEI_INT64);
}

static const struct sdei_kind figure_kind = {
    SDEI_FIGURE_ROW,           .is_plain_number = true, .is_rounded = true,
    .form = SDEI_FORM_FIGURE,  .sample = sample_figure, .show = show_figure,
    .is_real = figure_is_real,
};

static void
init_histogram(struct sdei_source *source)
{
    sdei_shards_init(&((struct histogram *)source)->shards);
}

/* The histogram starts empty again, but its metric goes on. So the values move to bins that belong
 * to no thread, whose address the metric has in its `floor`. */
static void
keep_past_values(struct sdei_source *source, const struct sdei_bins *bins)
{
    struct sdei_metric *metric = sdei_metric_of(source);

    if (metric && !atomic_load(&metric->floor))
        atomic_store(&metric->floor, (uintptr_t)sdei_metric_add_bins(source, NULL));
    if (metric && atomic_load(&metric->floor))
        sdei_bins_add((struct sdei_bins *)(uintptr_t)atomic_load(&metric->floor), bins);
}

static bool
open_histogram(struct sdei_source *source, const void *details, bool is_revival)
{
    (void)details;
    sdei_sharing_notice_fork();
    FOR_EACH_THREAD(each, source) {
        struct sdei_bins *bins = (struct sdei_bins *)sdei_part_of(&each->shard);

        if (bins) {
            keep_past_values(source, bins);
            sdei_bins_clear(bins);
        }
        if (atomic_load(&each->saved))
            sdei_bins_clear(atomic_load(&each->saved));
    }
    return is_revival;
}

static void
enable_histogram(struct sdei_event *event, struct sdei_source *source, bool is_enabled)
{
    atomic_store(&event->word_slot, is_enabled ? ~((struct histogram *)source)->shards.slot : 0);
}

static const struct sdei_modifier modifiers[] = {
    {SDEI_COUNT_SUFFIX, "Number of recorded values.", &figure_kind, SDEI_BINS_COUNT,
     .merge = SDEI_MERGE_SUM},
    {":SUM", "Sum of the recorded values.", &figure_kind, SDEI_BINS_SUM, .merge = SDEI_MERGE_SUM},
    {":MIN", "Smallest recorded value.", &figure_kind, SDEI_BINS_MINIMUM,
     .merge = SDEI_MERGE_MINIMUM},
    {":MAX", "Largest recorded value.", &figure_kind, SDEI_BINS_MAXIMUM,
     .merge = SDEI_MERGE_MAXIMUM},
    {":MEAN", "Mean of the recorded values.", &figure_kind, SDEI_BINS_MEAN,
     .merge = SDEI_MERGE_MEAN},
    {":P50", "Median, within 1%.", &figure_kind, 500, .merge = SDEI_MERGE_MEAN},
    {":P90", "90th percentile, within 1%.", &figure_kind, 900, .merge = SDEI_MERGE_MEAN},
    {":P99", "99th percentile, within 1%.", &figure_kind, 990, .merge = SDEI_MERGE_MEAN},
    {":P999", "99.9th percentile, within 1%.", &figure_kind, 999, .merge = SDEI_MERGE_MEAN},
};

const struct sdei_kind sdei_histogram_kind = {
    .name = "histogram",
    .number = SDE_KIND_HISTOGRAM,
    .size = sizeof(struct histogram),
    .items = "values",
    .modifiers = modifiers,
    .modifier_count = SDEI_COUNT_OF(modifiers),
    .is_always_instant = true,
    .form = SDEI_FORM_BINS,
    .init = init_histogram,
    .open = open_histogram,
    .enable = enable_histogram,
    .save = save_histogram,
    .disown = disown_bins,
};
