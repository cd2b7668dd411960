/* What `sdetool report` prints: each event's total, its spread over ranks, and its course. */
#pragma once

#include <stdio.h>

#include "show/sparkline.h"

/* Over the ranks that have a value. */
struct spread {
    struct sde_value minimum, mean, maximum;
    uint32_t rank_of_maximum;
};

struct spread report_spread(const struct event *event);

/* Both take the times, from the run's start, that its totals lie between. */
void report_print_json(const struct run *run, int64_t from, int64_t to, bool has_regions,
                       bool has_profile, FILE *output);
void report_print_table(const struct run *run, int64_t from, int64_t to,
                        const struct sparkline *sparklines, FILE *output);
