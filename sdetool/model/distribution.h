/* The values of a histogram or a numeric recorder, as the buckets that hold any. Those of several
 * processes add up, and an earlier one can be taken from a later, so percentiles need never be
 * averaged. */
#pragma once

#include "layout/bins.h"
#include "model/value.h"
#include "util/list.h"

struct bucket {
    int64_t key; /* see layout/bins.h */
    uint64_t count;
};

/* What the keys stand for. The last two are a recorder's, and have the same keys. */
enum scale {
    SCALE_HISTOGRAM,
    SCALE_INTEGERS,
    SCALE_REALS,
};

/* A zeroed one is empty. */
struct distribution {
    struct bucket *buckets; /* by key; none has a count of 0 */
    size_t length;
    struct sde_value minimum, maximum;
    uint64_t high_sum, low_sum; /* as in struct sdei_bins; 0 for a recorder */
    enum scale scale;
};

struct distribution distribution_of_bins(const struct sdei_bins *bins);
/* The list has the struct sdei_octave blocks of a recorder, which may be damaged. This sorts it. */
struct distribution distribution_of_octaves(struct list *octaves);
struct distribution distribution_copy(const struct distribution *distribution);
void distribution_free(struct distribution *distribution);

/* Returns false, having done nothing, if their keys do not mean the same. */
bool distribution_add(struct distribution *to, const struct distribution *from);

/* The values that `now` has gained. Its extremes are within 1%, unless they are new ones. */
struct distribution distribution_since(const struct distribution *now,
                                       const struct distribution *before);

/* The buckets whose counts differ, as `now` has them, so some counts may be 0. The second function
 * applies such changes. Both take the extremes and sums as they are. */
struct distribution distribution_changes(const struct distribution *now,
                                         const struct distribution *before);
void distribution_apply(struct distribution *to, const struct distribution *changes);

uint64_t distribution_count(const struct distribution *distribution);
long double distribution_sum(const struct distribution *distribution);

/* `figure` is an enum sdei_bins_figure, or a percentile in thousandths. An empty distribution has
 * only a count and a sum. */
struct sde_value distribution_figure(const struct distribution *distribution, int figure);
