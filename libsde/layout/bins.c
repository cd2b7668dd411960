#include "layout/bins.h"

#include "base/compiler.h"

/* It also makes sense of bins that are empty, half updated, or from a damaged file. */
static struct sdei_bins_range
range_of(uint64_t inverted_minimum, uint64_t maximum)
{
    maximum &= INT64_MAX;

    uint64_t minimum = ~inverted_minimum < maximum ? ~inverted_minimum : maximum;

    return (struct sdei_bins_range){minimum, maximum, sdei_bucket_of(minimum),
                                    sdei_bucket_of(maximum)};
}

struct sdei_bins_range
sdei_bins_range(const struct sdei_bins *bins)
{
    return range_of(SDEI_LOAD(&bins->inverted_minimum), SDEI_LOAD(&bins->maximum));
}

#define FOR_EACH_BUCKET(bucket, range)                                                             \
    for (size_t bucket = (range).first, last = (range).last; bucket <= last; bucket++)

static uint64_t
larger(uint64_t left, uint64_t right)
{
    return left > right ? left : right;
}

/* `halves` counts half buckets, from the start of the first. */
static double
edge_at(size_t halves)
{
    return sdei_value_from_bits(
               (halves + 2 * (uint64_t)SDEI_BUCKET_OF_ONE) << (SDEI_DROPPED_BITS - 1), true)
        .real;
}

uint64_t
sdei_bucket_middle(size_t bucket)
{
    return (uint64_t)edge_at(2 * bucket + 1) - 1;
}

uint64_t
sdei_bucket_top(size_t bucket)
{
    double end = edge_at(2 * bucket + 2);

    return (uint64_t)end - ((double)(uint64_t)end == end) - 1;
}

/* Above 2^53 a value is rounded on its way to its bucket, so the edge is searched for. */
int64_t
sdei_bucket_bottom(size_t bucket)
{
    uint64_t low = 0, high = INT64_MAX;

    while (low < high) {
        uint64_t middle = low + (high - low) / 2;

        if (sdei_bucket_of(middle) < bucket)
            low = middle + 1;
        else
            high = middle;
    }
    return (int64_t)low;
}

void
sdei_distribution_include(struct sdei_distribution *all, const struct sdei_bins *bins)
{
    all->inverted_minimum = larger(all->inverted_minimum, SDEI_LOAD(&bins->inverted_minimum));
    all->maximum = larger(all->maximum, SDEI_LOAD(&bins->maximum));
    all->low_sum += SDEI_LOAD(&bins->low_sum);
    all->high_sum += SDEI_LOAD(&bins->high_sum);
}

static uint64_t
percentile(const struct sdei_distribution *all, struct sdei_bins_range range, uint64_t count,
           uint64_t thousandths)
{
    uint64_t rank = sdei_percentile_rank(count, thousandths), seen = 0;

    FOR_EACH_BUCKET(bucket, range) {
        seen += all->count_in(all->histogram, bucket);
        if (seen > rank) {
            uint64_t middle = larger(sdei_bucket_middle(bucket), range.minimum);

            return middle > range.maximum ? range.maximum : middle;
        }
    }
    return range.maximum;
}

struct sdei_value
sdei_distribution_figure(const struct sdei_distribution *all, int64_t figure)
{
    struct sdei_bins_range range = range_of(all->inverted_minimum, all->maximum);
    uint64_t count = 0;

    FOR_EACH_BUCKET(bucket, range)
        count += all->count_in(all->histogram, bucket);
    switch (figure) {
    case SDEI_BINS_COUNT:
        return sdei_value_from_bits(count, false);
    case SDEI_BINS_SUM:
        return sdei_value_from_bits((all->high_sum << SDEI_HALF_BITS) + all->low_sum, false);
    case SDEI_BINS_MINIMUM:
        return sdei_value_from_bits(range.minimum, false);
    case SDEI_BINS_MAXIMUM:
        return sdei_value_from_bits(range.maximum, false);
    case SDEI_BINS_MEAN:
        return sdei_real(((double)all->high_sum * 0x1p32 + (double)all->low_sum) /
                         (double)(count ? count : 1));
    default:
        return sdei_value_from_bits(percentile(all, range, count, (uint64_t)figure), false);
    }
}

static void
set_word(_Atomic uint64_t *word, uint64_t value)
{
    if (SDEI_LOAD(word) != value)
        SDEI_STORE(word, value);
}

static void
set_totals(struct sdei_bins *bins, const struct sdei_distribution *totals)
{
    set_word(&bins->low_sum, totals->low_sum);
    set_word(&bins->high_sum, totals->high_sum);
    set_word(&bins->inverted_minimum, totals->inverted_minimum);
    set_word(&bins->maximum, totals->maximum);
}

void
sdei_bins_add(struct sdei_bins *to, const struct sdei_bins *from)
{
    struct sdei_distribution totals = {0};

    sdei_distribution_include(&totals, from);
    FOR_EACH_BUCKET(bucket, range_of(totals.inverted_minimum, totals.maximum))
        set_word(&to->buckets[bucket],
                 SDEI_LOAD(&to->buckets[bucket]) + SDEI_LOAD(&from->buckets[bucket]));
    sdei_distribution_include(&totals, to);
    set_totals(to, &totals);
}

/* The swap keeps an older value from replacing a newer one. */
static void
copy_word(_Atomic uint64_t *to, const _Atomic uint64_t *from)
{
    for (uint64_t old = atomic_load(to), word;
         (word = atomic_load(from)) != old && !atomic_compare_exchange_strong(to, &old, word);)
        continue;
}

void
sdei_bins_copy(struct sdei_bins *to, const struct sdei_bins *from)
{
    struct sdei_bins_range range = sdei_bins_range(from);

    copy_word(&to->inverted_minimum, &from->inverted_minimum);
    copy_word(&to->maximum, &from->maximum);
    FOR_EACH_BUCKET(bucket, range)
        copy_word(&to->buckets[bucket], &from->buckets[bucket]);
    copy_word(&to->low_sum, &from->low_sum);
    copy_word(&to->high_sum, &from->high_sum);
}

void
sdei_bins_clear(struct sdei_bins *bins)
{
    FOR_EACH_BUCKET(bucket, sdei_bins_range(bins))
        set_word(&bins->buckets[bucket], 0);
    set_totals(bins, &(struct sdei_distribution){0});
}
