/* Chooses among the metrics of one arena, and defines them in the records. A track is one metric
 * that the records name.
 *
 * Indices follow from the order of the metrics alone. So a writer that takes over from one that was
 * killed gives each event the index that it had.
 */
#pragma once

#include "model/writer.h"
#include "observe/holdings.h"
#include "observe/variables.h"

/* Which events are wanted. */
struct choice {
    const struct list *patterns; /* globs, in the order of the output */
    bool defines_all;            /* the others are named too, though not sampled */
    bool splits_by_thread;
    bool skips_callbacks;         /* the agent does not call them */
    bool has_regions;             /* they are all named, for the paths and slices */
    struct stack_request *stacks; /* or NULL */
};

/* There may be millions, so it is kept small. */
struct track {
    uint64_t metric;
    uint64_t newest_attribute; /* of those that have been written */
    uint64_t written;          /* the bits of the value */
    const struct track *parent;
    uint32_t index, order;
    uint32_t origins;                 /* a hash of the last reading's */
    uint8_t type, mode, written_type; /* the types are enum sde_type */
    bool has_index : 1, is_defined : 1, is_parent : 1, is_stale : 1, is_estimate : 1;
    bool is_inherited : 1; /* it is a level, and no sample has found it changed since the fork */
    bool needs_items : 1;  /* a figure that an empty collection does not have, such as its median */
};

/* The track of a kind that has modifiers, or owns members. */
struct parent_track {
    struct track track;
    struct distribution written;
};

/* Set the first three fields, and zero the rest. */
struct tracks {
    const struct choice *choice;
    struct writer *writer;
    bool has_agent; /* so the copies in the arena are kept up to date */
    struct variables variables;
    struct holdings holdings;

    struct list by_index;
    size_t defined; /* how many of those the records have */
    struct list
        parents; /* the tracks of kinds that have modifiers or own members, even if not named */
    struct sdei_table by_metric; /* those; and with `has_regions`, all that are named */
    uint64_t newest_metric;      /* at the last look */
    bool has_news;               /* it is more than a child that has changed nothing it inherited */
};

/* Looks for new metrics, and writes nothing. */
void tracks_discover(struct tracks *tracks, struct sdei_scan *scan,
                     const struct sdei_header *header);

/* Writes the definitions that are new. */
void tracks_define(struct tracks *tracks, struct sdei_scan *scan);

/* Writes those that have changed: of the sampled events, or for the last sample, of all. */
void tracks_define_again(struct tracks *tracks, struct sdei_scan *scan, bool is_last);

/* Finds the event of this name, and defines it. Returns false if it has no track. */
bool tracks_find(struct tracks *tracks, struct sdei_scan *scan, const char *name, uint64_t *index);

/* The same for an event by its metric. The choice must have `has_regions`. */
bool tracks_find_metric(struct tracks *tracks, struct sdei_scan *scan, uint64_t metric,
                        uint64_t *index);

void tracks_free(struct tracks *tracks);
