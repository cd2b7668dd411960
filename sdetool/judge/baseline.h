/* Comparing a run with a baseline. */
#pragma once

#include "input/checks.h"
#include "model/run.h"

/* Adds the totals of the events that the run has sampled. */
void results_of_run(struct results *results, const struct run *run);

/* Adds patterns for those of the baseline's events that the patterns do not choose yet. */
void baseline_add_patterns(const struct results *baseline, struct list *patterns);

/* Adds a finding for each event of the baseline, and says on stderr what is new or has fallen. Only
 * the events of the first `count` patterns can be new. */
void baseline_check(const struct checks *checks, const struct run *run, uint64_t count,
                    struct list *findings);
