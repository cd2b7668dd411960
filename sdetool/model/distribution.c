#include "model/distribution.h"

#include <stdlib.h>

#include "util/memory.h"

struct distribution
distribution_of_bins(const struct sdei_bins *bins)
{
    struct sdei_bins_range range = sdei_bins_range(bins);
    struct distribution all = {new_zeroed(range.last - range.first + 1, sizeof *all.buckets),
                               0,
                               value_of_integer((int64_t)range.minimum),
                               value_of_integer((int64_t)range.maximum),
                               bins->high_sum,
                               bins->low_sum};

    for (size_t key = range.first; key <= range.last; key++)
        if (bins->buckets[key])
            all.buckets[all.length++] = (struct bucket){(int64_t)key, bins->buckets[key]};
    return all;
}

void
distribution_free(struct distribution *distribution)
{
    free(distribution->buckets);
    *distribution = (struct distribution){0};
}

enum merging {
    ADD,
    SUBTRACT,
    REPLACE,    /* the right one's count wins, if it has the bucket */
    DIFFERENCE, /* the left one's count, where the two differ */
};

/* The result has the left one's extremes and sums. */
static struct distribution
merge(const struct distribution *left, const struct distribution *right, enum merging merging)
{
    struct distribution result = *left;

    result.buckets = new_zeroed(left->length + right->length, sizeof *result.buckets);
    result.length = 0;
    for (size_t i = 0, j = 0; i < left->length || j < right->length;) {
        bool has_left = i < left->length &&
                        (j == right->length || left->buckets[i].key <= right->buckets[j].key);
        bool has_right =
            j < right->length && (!has_left || left->buckets[i].key == right->buckets[j].key);
        int64_t key = has_left ? left->buckets[i].key : right->buckets[j].key;
        uint64_t ours = has_left ? left->buckets[i++].count : 0;
        uint64_t theirs = has_right ? right->buckets[j++].count : 0;
        uint64_t count = merging == ADD                    ? ours + theirs
                         : merging == SUBTRACT             ? (ours > theirs ? ours - theirs : 0)
                         : merging == REPLACE && has_right ? theirs
                                                           : ours;

        if (merging == DIFFERENCE ? ours != theirs : count != 0)
            result.buckets[result.length++] = (struct bucket){key, count};
    }
    return result;
}

struct distribution
distribution_copy(const struct distribution *distribution)
{
    return merge(distribution, &(struct distribution){0}, ADD);
}

void
distribution_add(struct distribution *to, const struct distribution *from)
{
    if (!from->length)
        return;

    struct distribution sum = merge(to, from, ADD);

    if (!to->length || value_is_less(from->minimum, to->minimum))
        sum.minimum = from->minimum;
    if (!to->length || value_is_less(to->maximum, from->maximum))
        sum.maximum = from->maximum;
    sum.high_sum += from->high_sum;
    sum.low_sum += from->low_sum;
    distribution_free(to);
    *to = sum;
}

static struct sde_value
middle_of(const struct distribution *distribution, size_t place)
{
    uint64_t middle = sdei_bucket_middle((size_t)distribution->buckets[place].key);
    struct sde_value value = value_of_integer(middle < INT64_MAX ? (int64_t)middle : INT64_MAX);

    return value_is_less(value, distribution->minimum)   ? distribution->minimum
           : value_is_less(distribution->maximum, value) ? distribution->maximum
                                                         : value;
}

struct distribution
distribution_since(const struct distribution *now, const struct distribution *before)
{
    struct distribution gain = merge(now, before, SUBTRACT);

    gain.high_sum -= before->high_sum;
    gain.low_sum -= before->low_sum;
    if (gain.length && before->length && !value_is_less(now->minimum, before->minimum))
        gain.minimum = middle_of(&gain, 0);
    if (gain.length && before->length && !value_is_less(before->maximum, now->maximum))
        gain.maximum = middle_of(&gain, gain.length - 1);
    return gain;
}

struct distribution
distribution_changes(const struct distribution *now, const struct distribution *before)
{
    return merge(now, before, DIFFERENCE);
}

void
distribution_apply(struct distribution *to, const struct distribution *changes)
{
    struct distribution merged = merge(to, changes, REPLACE);

    distribution_free(to);
    *to = *changes;
    to->buckets = merged.buckets;
    to->length = merged.length;
}

uint64_t
distribution_count(const struct distribution *distribution)
{
    uint64_t count = 0;

    for (size_t i = 0; i < distribution->length; i++)
        count += distribution->buckets[i].count;
    return count;
}

long double
distribution_sum(const struct distribution *distribution)
{
    return (long double)distribution->high_sum * 0x1p32L + (long double)distribution->low_sum;
}

static struct sde_value
percentile(const struct distribution *distribution, uint64_t rank)
{
    for (size_t i = 0; i < distribution->length; rank -= distribution->buckets[i++].count)
        if (rank < distribution->buckets[i].count)
            return middle_of(distribution, i);
    return distribution->maximum;
}

struct sde_value
distribution_figure(const struct distribution *distribution, int figure)
{
    uint64_t count = distribution_count(distribution);

    if (figure == SDEI_BINS_COUNT)
        return value_of_integer((int64_t)count);
    if (figure == SDEI_BINS_SUM)
        return value_of_integer(
            (int64_t)((distribution->high_sum << SDEI_HALF_BITS) + distribution->low_sum));
    if (!count)
        return (struct sde_value){0};
    if (figure == SDEI_BINS_MEAN)
        return value_of_real((double)(distribution_sum(distribution) / (long double)count));
    if (figure == SDEI_BINS_MINIMUM || figure == SDEI_BINS_MAXIMUM)
        return figure == SDEI_BINS_MINIMUM ? distribution->minimum : distribution->maximum;
    return percentile(distribution, sdei_percentile_rank(count, (uint64_t)figure));
}
