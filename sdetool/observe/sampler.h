/* Follows one arena, and writes the records of its process. All of these are used between
 * arena_files_begin() and arena_files_end(). */
#pragma once

#include "observe/arena_file.h"
#include "observe/marks.h"
#include "observe/regions.h"
#include "observe/stacks.h"

enum sample_depth {
    SAMPLE_MARKS,       /* only empties the rings of marks and slices */
    SAMPLE_VARIABLES,   /* also reads the variables, in case the process is killed */
    SAMPLE_DEFINITIONS, /* also writes the events' definitions */
    SAMPLE_VALUES,
    SAMPLE_LAST,
};

struct sampler {
    struct arena *arena;
    enum arena_life life; /* at the last look */
    bool has_rank;        /* a launcher gave its process one */
    bool has_sampled;     /* some scan has gone through to its end */
    int64_t started_at;   /* on the process's monotonic clock: the time 0 of its records */
    struct writer writer;
    struct tracks tracks;
    struct marks marks;
    struct regions regions;
    char host[sizeof((struct sdei_header *)NULL)->host + 1];
};

/* It takes over the arena. A writable one is of a command that sdetool runs, and only those have
 * their marks and stacks taken. If the arena has a `trouble`, nothing is sampled. */
struct sampler *sampler_open(struct arena *arena, const struct choice *choice,
                             const struct destination *destination);
void sampler_close(struct sampler *sampler);

/* Returns false, and leaves `rank` alone, if no launcher gave the arena's process one. */
bool sampler_find_rank(const struct arena *arena, struct rank *rank);

/* For a process that was there before sdetool. Its records start now, with a sample. */
void sampler_attach(struct sampler *sampler);

/* Asks again whether the process is alive. */
void sampler_check_life(struct sampler *sampler);

/* The last sample is final if the process was dead at the last look, and current if it was alive
 * and is not of sdetool's own command. */
void sampler_sample(struct sampler *sampler, enum sample_depth depth);

/* Closes its descriptors until they are next needed. The second does so only if the limit does not
 * allow them, for the sampler at this place among all. */
void sampler_rest(struct sampler *sampler);
void sampler_rest_if_crowded(struct sampler *sampler, size_t place);

/* Why the totals lack something of this process or its descendants, which the caller frees; or
 * NULL. */
char *sampler_trouble(const struct sampler *sampler);

/* What to do about a process that could not publish for this errno, as a sentence or "". */
const char *sampler_cure(int error);
