/* Judging a run by its gates and its baseline. */
#pragma once

#include "input/checks.h"
#include "model/run.h"
#include "util/output.h"

/* Adds patterns that choose what the checks need, and nothing else. */
void verdict_add_patterns(const struct checks *checks, struct list *patterns);

struct trial {
    const struct checks *checks;
    const struct run *run;
    uint64_t patterns;     /* how many of the run's are the user's own */
    bool is_whole_job;     /* so that a rank which it lacks is missing */
    struct output *junit;  /* or NULL; it gets closed */
    bool has_stragglers;   /* the command has left processes that may go on counting */
    int status;            /* the command's, or 0 */
    char *const *command;  /* or NULL */
    struct list *findings; /* or NULL; it gets them, for the caller to free */
};

/* Says on stderr what fails, and returns whether nothing does. */
bool verdict_reach(struct trial trial);
