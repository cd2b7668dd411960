/* The sampled stacks of a whole run, merged over its threads, processes and ranks. Weights are in
 * events. */
#pragma once

#include "base/table.h"
#include "util/list.h"

/* A node of a tree of calls. Its texts are the profile's, and equal ones have the same address. */
struct call {
    const struct call *caller; /* NULL in a root */
    const char *function;      /* NULL in a root */
    const char *location;      /* the place in the function; NULL in the tree of functions */
    uint64_t weight;           /* with its callees' */
    uint64_t own;              /* what was counted in this very function */
    struct list callees;
};

/* A zeroed profile is empty. No tree is deeper than MAX_PLACES. */
struct profile {
    const struct event *event; /* NULL if the run has no profile */
    uint64_t period;           /* or 0, if processes differ in it */
    uint64_t lost;             /* what was sampled in stacks that found no room */
    bool has_other_events;     /* some process profiled another event, which is left out */
    bool is_too_large; /* stacks are left out, since the weight of all would not fit in 64 bits */
    struct call functions, places; /* two roots: the second tree tells a function's lines apart */

    struct list calls, texts;
    struct sdei_table calls_by_key, texts_by_value;
};

struct source_place {
    const char *function, *location;
};

/* Returns the profile's own copy. */
const char *profile_text(struct profile *profile, const char *text);

/* The places are the innermost first, and have the profile's texts. */
void profile_add_stack(struct profile *profile, const struct source_place *const *places,
                       size_t depth, uint64_t weight);

void profile_free(struct profile *profile);
