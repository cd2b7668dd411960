/* What the records of one run say: its events, and their latest values in each process.
 * Memory follows processes and events, never samples. */
#pragma once

#include <sde.h>

#include "base/table.h"
#include "kinds/kind.h"
#include "model/stream.h"
#include "protocol/format.h"
#include "util/list.h"

struct label {
    int64_t value;
    char *text;
};

struct event {
    const char *unit, *description;
    unsigned kind, type, mode;
    enum sdei_merge merge; /* how the values of several processes make one */
    bool is_count;         /* it is the modifier that counts its parent's items */
    size_t id;             /* its place in the run's list */
    uint64_t order;        /* 0 if it was only named, and not sampled */
    struct event *parent;
    struct list modifiers;     /* of struct event */
    struct list labels;        /* of struct label, by value */
    struct list rank_events;   /* of struct rank_event, in the order of their processes */
    void *rank_events_by_rank; /* all but the first */

    /* Over the whole run. */
    bool was_real;
    double largest; /* magnitude of a finite real value in any one process */
    uint64_t marks;

    char name[];
};

/* One event in one rank. */
struct rank_event {
    uint32_t rank; /* first, as a search key */
    struct event *event;
    struct list process_events;
    struct sde_value latest; /* for an export to keep */
};

struct top_counts {
    uint64_t distinct, counts[SET_TOP_COUNTS];
};

/* One event in one process. */
struct process_event {
    struct rank_event *rank_event;
    const struct process *process;
    const struct process_event *parent;
    struct sde_value value;
    bool is_stale, is_estimate;
    struct top_counts *top; /* NULL unless it is a set whose counts are known */
};

struct process {
    struct stream stream; /* its path is NULL if it has no file */
    const struct run *run;
    uint32_t rank;
    uint64_t pid;
    int64_t start; /* wall-clock time, in nanoseconds */
    bool is_identified, has_ended, is_broken;
    struct list process_events;    /* by index in the file */
    struct list modules;           /* paths by number; some are NULL */
    size_t process_events_defined; /* in this pass */

    /* The record with a time that is next. */
    struct record pending;
    int64_t time;
};

struct run {
    struct list events, processes;
    struct sdei_table events_by_name;
    uint64_t size;      /* the number of ranks, by the launcher or by the highest seen */
    int64_t start, end; /* wall-clock times */
    char *incomplete;   /* why some counts are missing from all the totals, or NULL */
};

struct process *run_add_process(struct run *run);

/* The first reason stands. */
void run_mark_incomplete(struct run *run, const char *reason);

struct event *run_find_event(const struct run *run, const char *name);
struct event *run_obtain_event(struct run *run, const char *name);
struct rank_event *event_obtain_rank_event(struct event *event, uint32_t rank);

/* Sets a unit or a description to a copy of `text`, unless that is empty. */
void event_update_text(const char **field, const char *text);

void event_set_label(struct event *event, int64_t value, const char *text);
const char *event_label(const struct event *event, struct sde_value value);

/* The name of a known event that is most like `name`, or NULL. */
const char *run_nearest_name(const struct run *run, const char *name);

/* The sampled events that are not modifiers, in the order in which they were asked for. */
struct list run_chosen_events(const struct run *run);

/* The same, each followed by its sampled modifiers. */
struct list run_chosen_with_modifiers(const struct run *run);

void run_free(struct run *run);

const char *event_kind_name(const struct event *event);
const char *event_type_name(const struct event *event);

/* The event's row in the library's table of kinds. */
static inline const struct sdei_kind *
event_kind(const struct event *event)
{
    return sdei_kind_at(event->kind);
}

static inline bool
event_is_instant(const struct event *event)
{
    return event->mode & PAPI_SDE_INSTANT;
}
