/* One value from those of several processes. */
#pragma once

#include "model/snapshot.h"

struct total {
    struct sde_value value; /* SDE_TYPE_NONE if no process has one, or a stale one lacks it */
    bool is_final;
    bool is_current;      /* it would be final, but that some process is still running */
    bool is_stale;        /* part of it cannot be read, and so is old or missing */
    bool is_incomplete;   /* some process could not share its counts, so it is not final either */
    bool has_loss;        /* a process that is gone may have counted more than we saw */
    bool is_estimate;     /* it is scaled, lacks buckets, or may lack what a family shared */
    bool is_mixed;        /* it is a state that differs between processes, and so has no value */
    bool is_too_large;    /* it is a sum that does not fit in 64 bits, and so has no value */
    bool has_partial_top; /* a set's top counts are those of its largest process or life */
    const struct process_event *largest; /* the one with the highest value */
};

/* What a total is taken over. */
struct extent {
    const struct event *event;
    const struct list *process_events; /* NULL for all of the event's */
    /* With this, a DELTA event gives its change, and a distribution its new values. */
    const struct snapshot *since;
};

#define FOR_EACH_IN_EXTENT(each, extent)                                                           \
    for (size_t each##_list = 0; extent_list(extent, each##_list); each##_list++)                  \
        FOR_EACH(const struct process_event, each, extent_list(extent, each##_list))

/* For that macro: the extent's lists of process events in turn, and then NULL. */
const struct list *extent_list(const struct extent *extent, size_t place);

/* These measure from the run's baseline. */
struct extent extent_of_event(const struct event *event);
struct extent extent_of_rank_event(const struct rank_event *rank_event);

struct total total_over(struct extent extent);

/* The same as things stand now: a level leaves out the processes that are gone, unless all are. */
struct total total_at_present(struct extent extent);

/* The values of a collection, or of a modifier's, which the caller frees. Returns false if some
 * process has not given its buckets. */
bool total_distribution(struct extent extent, struct distribution *all);

/* In a word, why the value is not to be trusted even for now; or NULL. */
const char *total_doubt(struct total total);

/* Those of a set in its largest process, or NULL if they are not known. */
const struct top_counts *total_top_counts(const struct event *event, struct total total);

static inline struct total
total_of_event(const struct event *event)
{
    return total_over(extent_of_event(event));
}

static inline struct total
total_of_rank_event(const struct rank_event *rank_event)
{
    return total_over(extent_of_rank_event(rank_event));
}
