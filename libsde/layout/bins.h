/* The arithmetic of histograms.
 *
 * To find a value's bucket, convert value + 1 to a double, and take its exponent and the first six
 * bits of its fraction. That cuts each power of two into 64 buckets. A percentile is reported as
 * the middle of its bucket, so its relative error is at most 1/127. Values below 127 have a bucket
 * each, and so are exact.
 */
#pragma once

#include <math.h>
#include <stddef.h>

#include "base/value.h"
#include "layout/format.h"

enum {
    SDEI_DROPPED_BITS = 52 - 6,
    SDEI_BUCKET_OF_ONE = 1023 << 6,
    SDEI_HALF_BITS = 32,
};

/* These are negative because a percentile is named by its rank in thousandths, such as 990. */
enum sdei_bins_figure {
    SDEI_BINS_COUNT = -1,
    SDEI_BINS_SUM = -2,
    SDEI_BINS_MINIMUM = -3,
    SDEI_BINS_MAXIMUM = -4,
    SDEI_BINS_MEAN = -5,
};

/* The value is at most INT64_MAX. */
static inline size_t
sdei_bucket_of(uint64_t value)
{
    return (size_t)(sdei_real((double)(int64_t)value + 1).bits >> SDEI_DROPPED_BITS) -
           SDEI_BUCKET_OF_ONE;
}

/* The value that stands for a bucket, and the highest that it holds. */
uint64_t sdei_bucket_middle(size_t bucket);
uint64_t sdei_bucket_top(size_t bucket);

/* The lowest value that is in this bucket or a later one. */
int64_t sdei_bucket_bottom(size_t bucket);

/* A recorder's elements may be negative or real, so its buckets have keys of their own, in the
 * order of their values: the top 17 bits of the magnitude as a double, inverted if it is negative.
 * NaN is last. An octave's number is its first key over SDEI_OCTAVE_BUCKETS. */
enum {
    SDEI_ELEMENT_KEYS = 1 << 17, /* on each side of 0 */
};

static inline int32_t
sdei_element_bucket(struct sdei_value element)
{
    struct sdei_value real = sdei_real(sdei_value_as_real(element));
    int32_t key = (int32_t)((real.bits & INT64_MAX) >> SDEI_DROPPED_BITS);

    return isnan(real.real) ? SDEI_ELEMENT_KEYS - 1 : real.real < 0 ? ~key : key;
}

static inline bool
sdei_element_is_less(struct sdei_value left, struct sdei_value right)
{
    return right.is_real && isnan(right.real) ? !isnan(sdei_value_as_real(left))
                                              : sdei_value_is_less(left, right);
}

/* The buckets from `first` to `last` are the only ones that can hold anything. */
struct sdei_bins_range {
    uint64_t minimum, maximum;
    size_t first, last;
};

struct sdei_bins_range sdei_bins_range(const struct sdei_bins *bins);

/* How many of `count` sorted values lie before a percentile. */
static inline uint64_t
sdei_percentile_rank(uint64_t count, uint64_t thousandths)
{
    return count / 1000 * thousandths + count % 1000 * thousandths / 1000;
}

/* The values in several sets of bins together. Set the first two fields, and include each set. */
struct sdei_distribution {
    uint64_t (*count_in)(const void *histogram, size_t bucket); /* over all the sets */
    const void *histogram;
    uint64_t low_sum, high_sum, inverted_minimum, maximum;
};

void sdei_distribution_include(struct sdei_distribution *all, const struct sdei_bins *bins);
struct sdei_value sdei_distribution_figure(const struct sdei_distribution *all, int64_t figure);

/* Nobody else may be counting in `to`, though several threads may copy to it. They store only the
 * words that change, so that pages which were never used stay untouched. */
void sdei_bins_add(struct sdei_bins *to, const struct sdei_bins *from);
void sdei_bins_copy(struct sdei_bins *to, const struct sdei_bins *from);
void sdei_bins_clear(struct sdei_bins *bins);
