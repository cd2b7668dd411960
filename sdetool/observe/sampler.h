/* Follows one arena, and writes the records of its process. All of these are used between
 * arena_files_begin() and arena_files_end(). */
#pragma once

#include "observe/extras.h"

enum sample_depth {
    SAMPLE_MARKS,       /* only empties the rings of marks */
    SAMPLE_VARIABLES,   /* also reads the variables, in case the process is killed */
    SAMPLE_DEFINITIONS, /* also writes the events' definitions */
    SAMPLE_VALUES,
    SAMPLE_LAST,
};

struct sampler {
    struct arena_file file; /* first, since its path is a search key */
    enum arena_life life;   /* at the last look */
    struct writer writer;
    struct tracks tracks;
    struct extras extras;
    char host[sizeof((struct sdei_header *)NULL)->host + 1];
};

/* `is_ours` is for an arena of a command that sdetool runs. Only those have their marks and stacks
 * taken. If the file cannot be read, the sampler has a `trouble`, and samples nothing. */
struct sampler *sampler_open(const char *path, const struct choice *choice,
                             const struct destination *destination, bool is_ours);
void sampler_close(struct sampler *sampler);

/* Asks again whether the process is alive. */
void sampler_check_life(struct sampler *sampler);

/* The last sample is final if the process was dead at the last look. */
void sampler_sample(struct sampler *sampler, enum sample_depth depth);

/* Closes its descriptors until they are next needed. */
void sampler_rest(struct sampler *sampler);

/* Why the totals lack something of this process or its descendants, which the caller frees; or
 * NULL. */
char *sampler_trouble(const struct sampler *sampler);

/* What to do about a process that could not publish for this errno, as a sentence or "". */
const char *sampler_cure(int error);
