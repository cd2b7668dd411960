/* A trace format. It is told of each change in each rank, in order of time. */
#pragma once

#include <stdio.h>

#include "model/run.h"
#include "protocol/clock.h"

struct trace {
    struct run *run;
    FILE *output;        /* NULL for an archive */
    const char *path;    /* of the output; NULL for stdout */
    struct list events;  /* those that are exported */
    struct list ranks;   /* a process of each rank that has any, in order of rank */
    struct list regions; /* those that have slices, even if their values are not exported */
    struct list *lanes;  /* by rank, in the order of their numbers */
    int64_t duration;    /* all times are in nanoseconds from the start */
    char **texts;        /* by event id: what name_of() gave; NULL if it is not needed */
    const char **doubts; /* by event id: "stale", "estimate", "incomplete" or NULL */
    void *state;         /* the format's own */
    bool has_failed;
};

struct exporter {
    const char *name;
    const char *extension; /* that the output must have, or NULL */
    bool marks_doubts;     /* itself; otherwise a doubt is added to the event's name */
    bool is_archive;       /* it makes its files itself, and the path is the one to open */
    /* An event's name as the format needs it, which the caller frees. */
    char *(*name_of)(const char *name, FILE *output);
    void (*begin)(struct trace *trace);
    void (*value)(struct trace *trace, const struct rank_event *rank_event, struct sde_value value,
                  int64_t time);
    void (*mark)(struct trace *trace, const struct rank_event *rank_event, uint64_t crossings,
                 int64_t time);
    /* A slice of a region on one thread. Those of a lane nest. An unfinished one lasted until this
     * time at most. */
    void (*enter)(struct trace *trace, const struct lane *lane, const struct event *region,
                  int64_t time);
    void (*leave)(struct trace *trace, const struct lane *lane, const struct event *region,
                  bool is_finished, int64_t time);
    void (*end)(struct trace *trace);
};

extern const struct exporter paje_exporter, paraver_exporter, perfetto_exporter, csv_exporter;
extern const struct exporter otf2_exporter; /* only in a build with libotf2 */

/* A time in seconds, to the nanosecond, for printf. */
#define SECONDS_FORMAT "%" PRId64 ".%09" PRId64
#define SECONDS_PARTS(time) (time) / NANOSECONDS_PER_SECOND, (time) % NANOSECONDS_PER_SECOND
