/* A process's place in a parallel job, as its launcher's environment tells it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct rank {
    uint64_t number;
    uint64_t size; /* 0 if unknown */
    uint32_t job;  /* the same in all ranks of one job; 0 if the launcher gives nothing to go by */
    bool is_all_local; /* the launcher says that every rank is on this host */
    /* sdetool's own only: Slurm's id for the job, or 0, and how often that has been requeued. */
    uint64_t batch_job, attempt;
};

/* sdetool's own. With no launcher, it is rank 0 of 1. Fails as bad usage. */
struct rank rank_detect(void);

/* Another process's, from "NAME=value" texts that an empty one ends. Returns false, and leaves
 * `rank` alone, if they name none. */
bool rank_from_variables(const char *variables, struct rank *rank);

/* Expands %r, %p, %h, %q{VARIABLE} and %%. The caller frees the result. Fails as bad usage, but
 * with `keeps_unknown` any other % stays as it is. */
char *rank_expand_path(const char *pattern, const struct rank *rank, bool keeps_unknown);

/* Warns, in one rank, if all of them would write this file. `path` is the pattern, expanded. */
void rank_warn_of_shared_file(const char *pattern, const char *path, const struct rank *rank);

/* Both of those, keeping any other %. */
char *rank_expand_output(const char *pattern, const struct rank *rank);
