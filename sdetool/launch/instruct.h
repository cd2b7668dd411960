/* The environment through which libsde and the agent learn what sdetool wants. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "launch/scratch.h"
#include "observe/stacks.h"

/* What to measure. The lists hold texts. */
struct request {
    struct list events; /* globs, and PAPI's names */
    struct list marks;  /* N=EVENT */
    int64_t interval;   /* 0 for totals only */
    bool skips_callbacks, splits_by_thread;
    bool has_paths, has_slices; /* of regions; slices need paths too */
};

/* Preloads both. Intervals are counted from `epoch`. Fails as bad usage. */
void instruct_agent(const struct request *request, const struct stack_request *stacks,
                    int64_t epoch);

/* `fallback` starts the path of an arena whose process cannot reach the scratch folder, or is
 * NULL. */
void instruct_library(const struct scratch *scratch, const char *fallback);
