/* What `profile` and `report` can both make of a profile, and their options for that. */
#pragma once

#include <argp.h>

#include "model/rank.h"
#include "model/run.h"
#include "util/output.h"

struct profile_file {
    const char *name; /* as it was given, or NULL */
    char *path;
    struct output output;
};

/* The input of `profile_options`. A zeroed one asks for the table alone. */
struct profile_output {
    const char *callers; /* a function, or NULL */
    struct profile_file folded, svg;
    uint64_t missing_ranks; /* for the flame graph to say */
};

extern const struct argp profile_options;

bool profile_output_is_asked_for(const struct profile_output *output);

/* Opens the files, or fails as bad usage. Their names' placeholders are filled in unless `rank` is
 * NULL. One of the next two must follow. */
void profile_output_open(struct profile_output *output, const struct rank *rank);
void profile_output_cancel(struct profile_output *output);

/* Writes the files, and prints the table unless `table` is NULL. Returns false, having said why, if
 * something could not be done. */
bool profile_output_write(struct profile_output *output, const struct profile *profile,
                          FILE *table);
