/* What `sdetool profile` prints: events by function, and folded stacks. */
#pragma once

#include <jansson.h>

#include "show/symbols.h"

/* Jansson's objects serve as the hash tables. A zeroed profile is empty. */
struct profile {
    struct symbols symbols;
    json_t *functions; /* by name: an object of weights by location */
    json_t *stacks;    /* weights by folded stack */
    uint64_t weight;
};

/* A visitor's `stack`, whose user is the profile. */
void profile_add_stack(void *profile, const struct frame *frames, size_t depth, uint64_t weight);

void profile_print(const struct profile *profile, FILE *output);
void profile_print_folded(const struct profile *profile, FILE *output);
void profile_free(struct profile *profile);
