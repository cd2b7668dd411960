/* One value from those of several processes. */
#pragma once

#include "model/run.h"

struct total {
    struct sde_value value; /* SDE_TYPE_NONE if no process has one */
    bool is_final;
    bool is_incomplete; /* some process could not share its counts, so it is not final either */
    bool is_estimate;   /* a quantile, or a set's summary, over several processes or lives */
    const struct process_event *largest; /* the one with the highest value */
};

struct total total_of_rank_event(const struct rank_event *rank_event);
struct total total_of_event(const struct event *event);

/* Those of a set in its largest process, or NULL if they are not known. */
const struct top_counts *total_top_counts(const struct event *event, struct total total);

struct sde_value value_of_integer(int64_t integer);
struct sde_value value_of_real(double real);

/* Integers wrap. A missing value counts as 0. */
struct sde_value value_add(struct sde_value left, struct sde_value right, int sign);

/* Exact for integers too, where long double has 64 bits of precision or more. */
long double value_exactly(struct sde_value value);
