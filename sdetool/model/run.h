/* What the records of one run say: its events, and their latest values in each process.
 * Memory follows processes and events, never samples. */
#pragma once

#include <sde.h>

#include "base/table.h"
#include "kinds/kind.h"
#include "model/distribution.h"
#include "model/paths.h"
#include "model/profile.h"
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
    int figure;            /* which of its parent's figures a modifier is */
    bool has_aggregation;  /* its library has chosen `merge` */
    bool is_count;         /* it is the modifier that counts its parent's items */
    size_t id;             /* its place in the run's list */
    uint64_t order;        /* 0 if it was only named, and not sampled */
    struct event *parent;
    const char *key;            /* of a family, and otherwise "" */
    const struct event *family; /* of a member, or NULL */
    const struct event *shared; /* a family's member for all the other values, or NULL */
    struct list modifiers;      /* of struct event */
    struct list labels;         /* of struct label, by value */
    struct list rank_events;    /* of struct rank_event, in the order of their processes */
    void *rank_events_by_rank;  /* all but the first */

    /* Over the whole run. */
    bool was_real, has_slices;
    uint64_t marks;
    uint64_t errors; /* of a region, as libsde::region_errors counts them */

    char name[];
};

/* One event in one rank. */
struct rank_event {
    uint32_t rank; /* first, as a search key */
    struct event *event;
    struct list process_events;

    /* For an export to keep. */
    __int128_t latest_sum;
    bool was_too_large;
};

struct top_counts {
    uint64_t distinct, counts[SET_TOP_COUNTS];
    size_t key_count; /* older recordings have none */
    struct sdei_top_key keys[SET_TOP_COUNTS];
};

/* What one thread has added to a counter. */
struct thread_value {
    uint64_t serial; /* unlike a tid, it never comes again in a process */
    uint64_t pid, tid;
    int64_t value;
    char name[16];
};

/* What only some events have. */
struct details {
    bool has_top, has_distribution, has_threads;
    uint64_t resets;
    struct top_counts top;
    struct distribution distribution;
    struct thread_value *threads; /* by serial */
    size_t thread_count;
};

/* One event in one process. */
struct process_event {
    struct rank_event *rank_event;
    const struct process *process;
    const struct process_event *parent;
    struct sde_value value;
    uint32_t id;       /* its place in a snapshot */
    uint32_t folded;   /* if it stands for several processes, how many beside the first */
    bool is_not_final; /* even if its process has ended */
    bool is_stale;     /* it cannot be read, and any value is from some earlier time */
    bool is_estimate;
    bool is_too_large;       /* it stands for several processes, whose sum does not fit */
    bool is_inherited;       /* it is a level that a forked child has not changed */
    struct details *details; /* or NULL */
};

struct process {
    struct stream stream; /* its path is NULL if it has no file */
    const struct run *run;
    uint32_t rank;
    uint64_t pid;
    char *host;    /* NULL unless its first record has been read */
    int64_t start; /* wall-clock time, in nanoseconds */
    bool is_identified, has_ended, is_broken;
    bool was_attached; /* its first sample has all that it counted before `start` */
    bool is_current;   /* it was still running when its last values were read */
    bool is_gone;      /* sdetool was following it, and has seen it end or lost sight of it */
    struct list process_events;    /* by index in the file */
    struct list places;            /* of its stacks, by number in the file */
    bool is_profiled;              /* its stacks are of the run's profiled event */
    struct list paths;             /* of regions, by number in the file */
    void *threads_by_tid;          /* those that have slices */
    size_t process_events_defined; /* in this pass */

    /* The record with a time that is next. */
    struct record pending;
    int64_t time;
};

/* A thread that has slices. */
struct lane {
    uint64_t tid; /* first, as a search key */
    const struct process *process;
    size_t id;       /* its place in the run's list */
    uint32_t number; /* from 1 within its rank; for an export to set */
};

struct run {
    struct list events, processes;
    struct sdei_table events_by_name;
    uint64_t size;      /* the number of ranks, by the launcher or by the highest seen */
    int64_t start, end; /* wall-clock times */
    char *incomplete;   /* why some counts are missing from all the totals, or NULL */
    bool is_doubtful;   /* its files may not be those of one whole run, so no total is final */
    struct profile profile;
    struct paths paths;
    struct list lanes;
    int64_t lateness; /* the most by which a step of a slice is earlier than its record */
    uint64_t entries_without_path, entries_without_slice;
    uint32_t process_events_made;
    const struct snapshot *baseline; /* totals are measured from it, unless it is NULL */
};

struct process *run_add_process(struct run *run);
struct process_event *run_add_process_event(struct run *run, struct process *process,
                                            struct rank_event *rank_event);

struct lane *run_obtain_lane(struct run *run, struct process *process, uint64_t tid);

/* The first reason stands. */
void run_mark_incomplete(struct run *run, const char *reason);

/* Which ranks have a process: `size` flags, which the caller frees. */
bool *run_present_ranks(const struct run *run);
uint64_t run_count_missing_ranks(const struct run *run);

struct event *run_find_event(const struct run *run, const char *name);
struct event *run_obtain_event(struct run *run, const char *name);
struct rank_event *event_find_rank_event(const struct event *event, uint32_t rank);
struct rank_event *event_obtain_rank_event(struct event *event, uint32_t rank);

struct details *process_event_details(struct process_event *process_event);

/* Each takes NULL too. */
struct details *details_copy(const struct details *details);
void details_free(struct details *details);

/* These free what the run no longer lists. */
void process_event_free(void *process_event);
void process_free(void *process);

/* Sets a unit or a description to a copy of `text`, unless that is empty. */
void event_update_text(const char **field, const char *text);

void event_set_label(struct event *event, int64_t value, const char *text);
const char *event_label(const struct event *event, struct sde_value value);

/* The name of a known event that is most like `name`, or NULL. */
const char *run_nearest_name(const struct run *run, const char *name);

/* The sampled events that are not modifiers, in the order in which they were asked for. A
 * family's members follow it. */
struct list run_chosen_events(const struct run *run);

/* The same, each followed by its sampled modifiers. */
struct list run_chosen_with_modifiers(const struct run *run);

/* The same for the first `count` patterns. What later ones chose is there only for gates. */
struct list run_chosen_by_first(const struct run *run, uint64_t count);

void run_free(struct run *run);

const char *event_kind_name(const struct event *event);
const char *event_type_name(const struct event *event);
const char *event_aggregation_name(const struct event *event);

/* For a list of events: puts each family's members after it, in the order of their names. */
int event_compare_in_family(const void *left, const void *right);

/* A member's value of its family's key, which the caller frees; NULL for the shared member. */
char *event_key_value(const struct event *member);

/* Whether it is a member that was chosen together with its family. */
static inline bool
event_follows_family(const struct event *event)
{
    return event->family && event->family->order == event->order;
}

/* The event's row in the library's table of kinds. */
const struct sdei_kind *event_kind(const struct event *event);

static inline bool
event_is_instant(const struct event *event)
{
    return event->mode & PAPI_SDE_INSTANT;
}

/* Its values are counts, so that a stretch of time has their change. */
static inline bool
event_is_flow(const struct event *event)
{
    return !event_is_instant(event) || event_kind(event)->modifiers ||
           (event->parent && event->merge == SDEI_MERGE_SUM);
}

/* Its values name states, and so cannot be added up. */
static inline bool
event_is_state(const struct event *event)
{
    return event_is_instant(event) && event->labels.count && !event->has_aggregation &&
           !event->parent && !event_kind(event)->items;
}
