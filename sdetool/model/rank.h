/* A process's place in a parallel job, as its launcher's environment tells it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct rank {
    uint64_t number;
    uint64_t size; /* 0 if unknown */
    uint32_t job;  /* the same in all ranks of one job; 0 if the launcher gives nothing to go by */
};

/* sdetool's own. With no launcher, it is rank 0 of 1. Fails as bad usage. */
struct rank rank_detect(void);

/* Another process's, from "NAME=value" texts that an empty one ends. Returns false, and leaves
 * `rank` alone, if they name none. */
bool rank_from_variables(const char *variables, struct rank *rank);

/* Expands %r, %p, %h, %q{VARIABLE} and %%. The caller frees the result. Fails as bad usage. */
char *rank_expand_path(const char *pattern, const struct rank *rank);
