/* The table of kinds. Each row, a struct sdei_kind, says what one kind of event is called and what
 * it can do, so that other code can ask the row instead of testing for each kind. Each kind's file
 * defines its row, and kind_table.c lists it. */
#pragma once

#include <sde.h>

#include "base/guard.h"
#include "base/status.h"
#include "base/value.h"
#include "layout/services.h"
#include "thread/thread.h"

struct sdei_event;

/* The first member of each kind's own struct. `next` links the sources of one event. */
struct sdei_source {
    const struct sdei_kind *kind;
    struct sdei_source *next;
    struct sdei_event *event;
    _Atomic(struct sdei_metric *) metric; /* any thread sets it: see metric.h */
};

/* Why a metric is being filled in. */
enum sdei_showing {
    SDEI_SHOW_NEW,
    SDEI_SHOW_INHERITED, /* it is new in a fork's child, and the source is as it was at the fork */
    SDEI_SHOW_REVIVED,   /* it has the source's earlier lives */
};

/* What a numeric source reports. A reader gets a DELTA value by subtracting its baseline from
 * `total`. If the baseline was set when `resets` had another value, it has been discarded, and the
 * reader subtracts `total_at_reset` instead. */
struct sdei_sample {
    struct sdei_value level;        /* the INSTANT value */
    struct sdei_value total;        /* unlike `level`, it can carry on across a revival */
    uint64_t total_at_reset;        /* `total` when the baselines were last discarded */
    uint64_t total_at_registration; /* `total` when the event was last registered */
    uint32_t resets;
    bool is_32_bits; /* differences wrap as the user's int does */
};

enum sdei_sampling {
    SDEI_CALL_CALLBACKS,
    SDEI_SKIP_CALLBACKS, /* use the value that each callback last returned */
};

/* A range of addresses that is about to be unmapped. */
struct sdei_range {
    uintptr_t start, end;
};

static inline bool
sdei_range_holds(struct sdei_range range, uintptr_t address)
{
    return address >= range.start && address < range.end;
}

/* How sdetool combines the values that one modifier has in several processes. */
enum sdei_merge {
    SDEI_MERGE_SUM,
    SDEI_MERGE_MINIMUM,
    SDEI_MERGE_MAXIMUM,
    SDEI_MERGE_MEAN, /* weighted by the parent's count, if no buckets give a better figure */
};

/* An event that is registered and removed with another, its parent, as "name:CNT" is. Its kind is
 * one that computes a figure from the parent, or else that of a counter, which the parent adds to.
 */
struct sdei_modifier {
    const char *suffix, *description;
    const struct sdei_kind *kind;
    int figure; /* tells `kind` which figure to compute, such as which percentile */
    enum sdei_merge merge;
    const char *unit; /* or NULL */
};

#define SDEI_COUNT_SUFFIX ":CNT" /* of the modifier that counts a collection's items */

/* One row of the table. All fields but `name`, `number` and `size` are optional. */
struct sdei_kind {
    const char *name;
    enum sde_kind number;
    size_t size;                           /* of its source */
    const char *items;                     /* what a collection of this kind holds, in the plural */
    const struct sdei_modifier *modifiers; /* the first of them counts the items */
    size_t modifier_count;
    const void *example_details; /* valid details for `open`, if a collection needs some */

    bool is_plain_number; /* cheap and lock-free to read: it may join a group or have a threshold */
    bool is_always_instant; /* it has no DELTA mode, so a reset need not sample it */
    bool never_blocks;      /* reading it runs no callback, comparator or malloc */
    bool sees_increments;   /* a threshold on it fires inside the increment that crosses */
    bool has_top_counts;    /* sde_event_set_counts() works on it */
    bool is_array_length;   /* it is the length of the array that its parent's `copy_out` gives */
    bool has_entries;       /* threads begin and end it, and a trace may name it */
    bool owns_members;      /* it is a group whose members are named after it, and go with it */
    bool is_rounded;        /* PAPI gives a real value as the nearest integer, not as bits */

    enum sdei_form form; /* of its metric */
    unsigned needs;      /* what sdetool needs from inside to see it: see enum sdei_need */
    bool changes_unseen; /* its value can change with no call of libsde's that names it */

    /* The operations from here to `is_same` run under the registry lock, and cannot fail. A fork's
     * child may run `enable`, `freeze`, `close` and `release` again, after a lost thread had begun
     * them. `init` runs once, on a new source that is zeroed. */
    void (*init)(struct sdei_source *source);
    /* Runs at each registration. `is_revival` says that the event had this same source before its
     * removal. Returns true if readers keep their baselines, and false to discard them. */
    bool (*open)(struct sdei_source *source, const void *details, bool is_revival);
    /* Runs when one of its modifiers has gone live. */
    void (*bind)(struct sdei_source *source, const struct sdei_modifier *row,
                 struct sdei_event *modifier);
    /* Turns the kind's fast path on or off. */
    void (*enable)(struct sdei_event *event, struct sdei_source *source, bool is_enabled);
    /* Runs just before a removal if somebody is reading the event, to keep its last value. */
    void (*freeze)(struct sdei_event *event, struct sdei_source *source);
    /* Runs at each removal. */
    void (*close)(struct sdei_source *source);
    /* Frees the contents, once the event is removed and has no readers. */
    void (*release)(struct sdei_source *source);
    /* Whether the source uses a variable or code of the user's that lies in the range. */
    bool (*points_into)(const struct sdei_source *source, struct sdei_range range);
    /* Whether a live source is already what these details ask for. */
    bool (*is_same)(const struct sdei_source *source, const void *details);

    /* The remaining operations run on any thread, without the registry lock. `guard` returns the
     * guard that a thread enters while it uses the user's variable or code. */
    const struct sdei_guard *(*guard)(const struct sdei_source *source);
    /* Runs after a removal. It calls the user's code for the last time, and closes the guard. */
    void (*finish)(struct sdei_event *event, struct sdei_source *source);
    /* Returns false if there is no value. */
    bool (*sample)(struct sdei_source *source, enum sdei_sampling sampling,
                   struct sdei_sample *sample);
    /* Fills in a zeroed sample with what one retained thread has counted. */
    void (*sample_thread)(const struct sdei_source *source, const struct sdei_thread *thread,
                          struct sdei_sample *sample);
    struct sdei_status (*write)(struct sdei_source *source, uint64_t bits);
    /* Returns a copy of the contents, which the caller frees, or NULL if there are none or memory
     * is out. If the copy is an array, `length` is set to its number of elements. With `is_take`, a
     * kind that has `clear` is emptied in the same atomic step. */
    void *(*copy_out)(struct sdei_source *source, bool is_take, uint64_t *length);
    /* Empties the source. Only kinds that PAPI_start and PAPI_reset should empty have this. */
    void (*clear)(struct sdei_source *source);

    /* These serve the arena. They run on any thread, perhaps under the registry lock or in a signal
     * handler. The first fills in a metric's numbers, and the second follows the first. */
    void (*show)(struct sdei_source *source, struct sdei_metric *metric, enum sdei_showing showing);
    void (*show_members)(struct sdei_source *source);
    /* Before a fork, `save` copies what a child will need out of a published arena. In the child,
     * `inherit` notes what the source stood at. `readable` passes from each call of that to the
     * next, to save asking the kernel about one page twice. */
    void (*save)(struct sdei_source *source);
    void (*inherit)(struct sdei_source *source, struct sdei_range *readable);
    /* In a fork's child with a private arena: leaves what was inherited out of the metric. */
    void (*disown)(struct sdei_source *source, struct sdei_metric *metric);
    /* Both copy the value to the arena. `keep` runs at a removal, and calls nothing of
     * the user's. `refresh` runs only when sdetool asks, with no lock held. */
    void (*keep)(struct sdei_source *source, bool is_final);
    void (*refresh)(struct sdei_source *source, bool is_final);

    /* These answer questions on which the events of one kind may differ. */
    bool (*is_real)(const struct sdei_source *source);
    bool (*is_32_bits)(const struct sdei_source *source);
    bool (*is_numeric)(const struct sdei_source *source);       /* overrides `is_plain_number` */
    bool (*counts_by_thread)(const struct sdei_source *source); /* default: has `sample_thread` */
};

extern const struct sdei_kind sdei_placeholder_kind;

/* The row for a number of enum sde_kind. Any other number gives a row named "unknown". */
const struct sdei_kind *sdei_kind_at(unsigned number);

/* The kind's modifier with this suffix, or NULL. */
const struct sdei_modifier *sdei_kind_modifier(const struct sdei_kind *kind, const char *suffix);
