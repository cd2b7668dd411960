/* To find a value's bucket, convert value + 1 to a double, and take its exponent and the first six
 * bits of its fraction. That cuts each power of two into 64 buckets. A percentile is reported as
 * the middle of its bucket, so its relative error is at most 1/127. Values below 127 have a bucket
 * each, and so are exact. */
#include "kinds/histogram.h"

#include "base/memory.h"
#include "kinds/figure.h"
#include "thread/shards.h"

enum {
    DROPPED_BITS = 52 - 6,
    BUCKET_OF_ONE = 1023 << 6,
    BUCKETS = (63 << 6) + 1,
    HALF_BITS = 32,
};

/* The `figure` of each modifier. These are negative because a percentile uses its rank in
 * thousandths, such as 990 for ":P99". */
enum figure {
    COUNT = -1,
    SUM = -2,
    MINIMUM = -3,
    MAXIMUM = -4,
    MEAN = -5,
};

/* One thread's shard. Its holder writes it, and a registration zeroes it. Any thread reads it with
 * no lock. Each field is exact, but a reader may find a value in some fields and not yet in
 * others. */
struct bins {
    struct sdei_shard shard;
    /* The sums of the values' low and high 32 bits. Kept apart, they still give the right mean when
     * the whole sum has wrapped at 64 bits. */
    _Atomic uint64_t low_sum, high_sum;
    _Atomic uint64_t inverted_minimum, maximum;
    _Atomic uint64_t buckets[BUCKETS];
};

_Static_assert(sizeof(struct bins) <= 32 * 1024, "the documented size");

struct histogram {
    struct sdei_source source;
    struct sdei_shards bins;
};

static struct sdei_shard *
create_bins(uint32_t index)
{
    (void)index;
    return sdei_alloc_lines(sizeof(struct bins));
}

static size_t
bucket_of(uint64_t value)
{
    return (size_t)(sdei_real((double)(int64_t)value + 1).bits >> DROPPED_BITS) - BUCKET_OF_ONE;
}

static uint64_t
middle_of(size_t bucket)
{
    uint64_t bits = (uint64_t)(bucket + BUCKET_OF_ONE) << DROPPED_BITS | UINT64_C(1)
                                                                             << (DROPPED_BITS - 1);

    return (uint64_t)sdei_value_from_bits(bits, true).real - 1;
}

static void
raise_to(_Atomic uint64_t *highest, uint64_t value)
{
    uint64_t seen = SDEI_LOAD(highest);

    while (SDEI_UNLIKELY(value > seen) && !atomic_compare_exchange_weak(highest, &seen, value))
        continue;
}

/* A reader may see some of these updates before the others. summarise() and percentile() allow for
 * that. */
static inline int
add_value(struct bins *bins, uint64_t value)
{
    raise_to(&bins->maximum, value);
    raise_to(&bins->inverted_minimum, ~value);
    sdei_own_add(&bins->buckets[bucket_of(value)], 1);
    sdei_own_add(&bins->low_sum, value & UINT32_MAX);
    if (SDEI_UNLIKELY(value >> HALF_BITS))
        sdei_own_add(&bins->high_sum, value >> HALF_BITS);
    return SDE_OK;
}

SDEI_NOINLINE static int
record_slowly(struct sdei_event *event, int64_t value)
{
    static const struct sdei_shard_maker maker = {.create = create_bins};
    struct histogram *histogram = (void *)sdei_event_source_if(event, &sdei_histogram_kind);
    struct sdei_status status = SDEI_NO_MEMORY;
    struct sdei_shard *bins;

    if (value < 0)
        status = SDEI_INVALID("the value is negative");
    else if (!atomic_load(&event->is_enabled))
        status = SDEI_OK;
    else if (!histogram)
        status = SDEI_INVALID("not a histogram");
    else if ((bins = sdei_shard_obtain(&histogram->bins, &maker)))
        return add_value((struct bins *)bins, (uint64_t)value);
    return sdei_report("sde_histogram_record", event->name, status);
}

__attribute__((aligned(SDEI_CACHE_LINE))) int
sdei_histogram_record(struct sdei_event *event, int64_t value)
{
    struct sdei_shard *bins = sdei_shard_find(~atomic_load(&event->word_slot));

    if (SDEI_UNLIKELY(!bins || value < 0))
        return record_slowly(event, value);
    return add_value((struct bins *)bins, (uint64_t)value);
}

struct summary {
    uint64_t count, low_sum, high_sum, minimum, maximum;
};

static uint64_t
count_in(const struct histogram *histogram, size_t bucket)
{
    uint64_t count = 0;

    SDEI_FOR_EACH_SHARD(struct bins, bins, &histogram->bins)
        count += SDEI_LOAD(&bins->buckets[bucket]);
    return count;
}

static struct summary
summarise(const struct histogram *histogram)
{
    struct summary all = {.minimum = UINT64_MAX};

    SDEI_FOR_EACH_SHARD(struct bins, bins, &histogram->bins) {
        uint64_t minimum = ~SDEI_LOAD(&bins->inverted_minimum), maximum = SDEI_LOAD(&bins->maximum);

        all.low_sum += SDEI_LOAD(&bins->low_sum);
        all.high_sum += SDEI_LOAD(&bins->high_sum);
        all.minimum = minimum < all.minimum ? minimum : all.minimum;
        all.maximum = maximum > all.maximum ? maximum : all.maximum;
    }
    if (all.minimum > all.maximum)
        all.minimum = all.maximum;
    for (size_t bucket = bucket_of(all.minimum); bucket <= bucket_of(all.maximum); bucket++)
        all.count += count_in(histogram, bucket);
    return all;
}

static uint64_t
percentile(const struct histogram *histogram, const struct summary *all, uint64_t thousandths)
{
    uint64_t rank = all->count / 1000 * thousandths + all->count % 1000 * thousandths / 1000;
    uint64_t seen = 0;

    for (size_t bucket = bucket_of(all->minimum); bucket <= bucket_of(all->maximum); bucket++) {
        seen += count_in(histogram, bucket);
        if (seen > rank) {
            uint64_t middle = middle_of(bucket);

            return middle < all->minimum   ? all->minimum
                   : middle > all->maximum ? all->maximum
                                           : middle;
        }
    }
    return all->maximum;
}

static struct sdei_value
figure_of(const struct histogram *histogram, int figure)
{
    struct summary all = summarise(histogram);

    switch (figure) {
    case COUNT:
        return sdei_value_from_bits(all.count, false);
    case SUM:
        return sdei_value_from_bits((all.high_sum << HALF_BITS) + all.low_sum, false);
    case MINIMUM:
        return sdei_value_from_bits(all.minimum, false);
    case MAXIMUM:
        return sdei_value_from_bits(all.maximum, false);
    case MEAN:
        return sdei_real(((double)all.high_sum * 0x1p32 + (double)all.low_sum) /
                         (double)(all.count ? all.count : 1));
    default:
        return sdei_value_from_bits(percentile(histogram, &all, (uint64_t)figure), false);
    }
}

static bool
sample_figure(struct sdei_source *source, enum sdei_sampling sampling, struct sdei_sample *sample)
{
    (void)sampling;
    sample->level = figure_of(sdei_figure_parent(source), sdei_figure_number(source));
    return true;
}

static bool
figure_is_real(const struct sdei_source *source)
{
    return sdei_figure_number(source) == MEAN;
}

static const struct sdei_kind figure_kind = {
    SDEI_FIGURE_ROW,         .is_plain_number = true,   .is_rounded = true,
    .sample = sample_figure, .is_real = figure_is_real,
};

static void
init_histogram(struct sdei_source *source)
{
    sdei_shards_init(&((struct histogram *)source)->bins);
}

static void
clear_word(_Atomic uint64_t *word)
{
    if (SDEI_LOAD(word)) /* a needless store would dirty a page that was never touched */
        SDEI_STORE(word, 0);
}

static bool
open_histogram(struct sdei_source *source, const void *details, bool is_revival)
{
    (void)details;
    SDEI_FOR_EACH_SHARD(struct bins, bins, &((struct histogram *)source)->bins) {
        _Atomic uint64_t *totals[] = {&bins->low_sum, &bins->high_sum, &bins->inverted_minimum,
                                      &bins->maximum};

        for (size_t i = 0; i < SDEI_COUNT_OF(totals); i++)
            clear_word(totals[i]);
        for (size_t i = 0; i < SDEI_COUNT_OF(bins->buckets); i++)
            clear_word(&bins->buckets[i]);
    }
    return is_revival;
}

static void
enable_histogram(struct sdei_event *event, struct sdei_source *source, bool is_enabled)
{
    atomic_store(&event->word_slot, is_enabled ? ~((struct histogram *)source)->bins.slot : 0);
}

static const struct sdei_modifier modifiers[] = {
    {":CNT", "Number of recorded values.", &figure_kind, COUNT, SDEI_MERGE_SUM},
    {":SUM", "Sum of the recorded values.", &figure_kind, SUM, SDEI_MERGE_SUM},
    {":MIN", "Smallest recorded value.", &figure_kind, MINIMUM, SDEI_MERGE_MINIMUM},
    {":MAX", "Largest recorded value.", &figure_kind, MAXIMUM, SDEI_MERGE_MAXIMUM},
    {":MEAN", "Mean of the recorded values.", &figure_kind, MEAN, SDEI_MERGE_MEAN},
    {":P50", "Median, within 1%.", &figure_kind, 500, SDEI_MERGE_MEAN},
    {":P90", "90th percentile, within 1%.", &figure_kind, 900, SDEI_MERGE_MEAN},
    {":P99", "99th percentile, within 1%.", &figure_kind, 990, SDEI_MERGE_MEAN},
    {":P999", "99.9th percentile, within 1%.", &figure_kind, 999, SDEI_MERGE_MEAN},
};

const struct sdei_kind sdei_histogram_kind = {
    .name = "histogram",
    .number = SDE_KIND_HISTOGRAM,
    .size = sizeof(struct histogram),
    .items = "values",
    .modifiers = modifiers,
    .modifier_count = SDEI_COUNT_OF(modifiers),
    .is_always_instant = true,
    .init = init_histogram,
    .open = open_histogram,
    .enable = enable_histogram,
};
