#include "model/distribution.h"

#include <math.h>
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
                               bins->low_sum,
                               SCALE_HISTOGRAM};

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

/* NaN is last, as in a recorder. */
static bool
is_before(struct sde_value left, struct sde_value right)
{
    return isnan(right.real) ? !isnan(left.real) : value_is_less(left, right);
}

static void
widen(struct distribution *all, bool is_empty, struct sde_value minimum, struct sde_value maximum)
{
    if (is_empty || is_before(minimum, all->minimum))
        all->minimum = minimum;
    if (is_empty || is_before(all->maximum, maximum))
        all->maximum = maximum;
}

bool
distribution_add(struct distribution *to, const struct distribution *from)
{
    if (!from->length)
        return true;
    if (to->length && (to->scale == SCALE_HISTOGRAM) != (from->scale == SCALE_HISTOGRAM))
        return false;

    struct distribution sum = merge(to, from, ADD);

    widen(&sum, !to->length, from->minimum, from->maximum);
    sum.scale = to->length && to->scale > from->scale ? to->scale : from->scale;
    sum.high_sum += from->high_sum;
    sum.low_sum += from->low_sum;
    distribution_free(to);
    *to = sum;
    return true;
}

static int
compare_octaves(const void *left, const void *right)
{
    return ORDER(((const struct sdei_octave *)left)->number,
                 ((const struct sdei_octave *)right)->number);
}

static void
add_octave(struct distribution *all, const struct sdei_octave *octave, int64_t first_key)
{
    size_t length = all->length;

    for (int64_t i = 0; i < SDEI_OCTAVE_BUCKETS; i++) {
        uint64_t count = atomic_load(&octave->all.buckets[i]);

        if (count)
            all->buckets[all->length++] = (struct bucket){first_key + i, count};
    }
    if (all->length > length)
        widen(all, !length, value_of_bits(atomic_load(&octave->all.minimum), octave->is_real),
              value_of_bits(atomic_load(&octave->all.maximum), octave->is_real));
}

/* A recorder has octaves of both types if its lives did. */
struct distribution
distribution_of_octaves(struct list *octaves)
{
    struct distribution all = {.scale = SCALE_INTEGERS};

    list_sort(octaves, compare_octaves);
    for (enum scale scale = SCALE_INTEGERS; scale <= SCALE_REALS; scale++) {
        struct distribution part = {
            new_zeroed(octaves->count, SDEI_OCTAVE_BUCKETS * sizeof *part.buckets), .scale = scale};
        int64_t lowest = -SDEI_ELEMENT_KEYS;

        FOR_EACH(const struct sdei_octave, octave, octaves) {
            int64_t key = (int64_t)octave->number * SDEI_OCTAVE_BUCKETS;

            if (!octave->is_real != (scale == SCALE_INTEGERS) || key < lowest ||
                key >= SDEI_ELEMENT_KEYS)
                continue;
            add_octave(&part, octave, key);
            lowest = key + 1;
        }
        distribution_add(&all, &part);
        distribution_free(&part);
    }
    return all;
}

/* An integer below 128 has a bucket to itself, which starts at it. So do 0 and infinity. */
static struct sde_value
middle_of_element_bucket(int64_t key, enum scale scale)
{
    uint64_t bits = (uint64_t)(key < 0 ? ~key : key) << SDEI_DROPPED_BITS;
    double start = value_of_bits(bits, true).real;
    bool is_alone =
        !bits || isinf(start) || (scale == SCALE_INTEGERS && start < 2 * SDEI_OCTAVE_BUCKETS);
    double middle =
        is_alone ? start : value_of_bits(bits | UINT64_C(1) << (SDEI_DROPPED_BITS - 1), true).real;
    struct sde_value value = value_of_real(key < 0 ? -middle : middle);

    return scale == SCALE_INTEGERS ? value_of_integer(value.integer) : value;
}

static struct sde_value
middle_of(const struct distribution *distribution, size_t place)
{
    int64_t key = distribution->buckets[place].key;
    uint64_t middle = distribution->scale == SCALE_HISTOGRAM ? sdei_bucket_middle((size_t)key) : 0;
    struct sde_value value =
        distribution->scale == SCALE_HISTOGRAM
            ? value_of_integer(middle < INT64_MAX ? (int64_t)middle : INT64_MAX)
            : middle_of_element_bucket(key, distribution->scale);

    return is_before(value, distribution->minimum)   ? distribution->minimum
           : is_before(distribution->maximum, value) ? distribution->maximum
                                                     : value;
}

struct distribution
distribution_since(const struct distribution *now, const struct distribution *before)
{
    struct distribution gain = merge(now, before, SUBTRACT);

    gain.high_sum -= before->high_sum;
    gain.low_sum -= before->low_sum;
    if (gain.length && before->length && !is_before(now->minimum, before->minimum))
        gain.minimum = middle_of(&gain, 0);
    if (gain.length && before->length && !is_before(before->maximum, now->maximum))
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

    struct sde_value value =
        figure == SDEI_BINS_MINIMUM ? distribution->minimum
        : figure == SDEI_BINS_MAXIMUM
            ? distribution->maximum
            : percentile(distribution, sdei_percentile_rank(count, (uint64_t)figure));

    return distribution->scale == SCALE_REALS ? value_of_real(value.real) : value;
}
