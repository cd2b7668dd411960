/* The table of kinds. A row says what one kind of event is called and what it can do, so that code
 * outside this folder never names a kind. Each kind's file defines its row, and kind_table.c lists
 * it. */
#pragma once

#include <sde.h>

#include "base/guard.h"
#include "base/status.h"
#include "base/value.h"
#include "thread/thread.h"

struct sdei_event;

/* The first member of each kind's own struct. */
struct sdei_source {
    const struct sdei_kind *kind;
    struct sdei_source *next;
};

/* What a numeric source reports. A reader turns it into a value by way of its own zero. */
struct sdei_sample {
    struct sdei_value level; /* the INSTANT value */
    struct sdei_value total; /* DELTA values are differences of this, which outlasts a revival */
    uint64_t total_at_reset; /* the zero of every reader that is older than `resets` */
    uint64_t total_at_registration; /* as this registration found it */
    uint32_t resets;
    bool is_32_bits; /* differences wrap as the user's int does */
};

enum sdei_sampling {
    SDEI_CALL_CALLBACKS,
    SDEI_SKIP_CALLBACKS, /* take their last value */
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

/* How the values that several processes have for one modifier make one value. */
enum sdei_merge {
    SDEI_MERGE_SUM,
    SDEI_MERGE_MINIMUM,
    SDEI_MERGE_MAXIMUM,
    SDEI_MERGE_MEAN, /* weighted by the parent's count: only an estimate for a quantile */
};

/* An event that is registered and removed with another, its parent, as "name:CNT" is. */
struct sdei_modifier {
    const char *suffix, *description;
    const struct sdei_kind *kind;
    int figure; /* tells that kind which of its figures is meant */
    enum sdei_merge merge;
};

/* All but `name`, `number` and `size` are optional. */
struct sdei_kind {
    const char *name;
    enum sde_kind number;
    size_t size;                           /* of its source */
    const char *items;                     /* what a collection of this kind holds, in the plural */
    const struct sdei_modifier *modifiers; /* the first is the number of those items */
    size_t modifier_count;
    const void *example_details; /* valid ones, for a collection that cannot do without */

    bool is_plain_number;   /* cheap and lock-free to read, so it may be grouped and armed */
    bool is_always_instant; /* so a reset need not sample it */
    bool never_blocks;      /* reading it runs no callback, comparator or malloc */
    bool sees_increments;   /* a threshold on it fires inside the increment that crosses */
    bool has_top_counts;    /* sde_event_set_counts() works on it */
    bool is_array_length;   /* it must agree with its parent's `copy_out` in the same read */
    bool is_rounded;        /* PAPI gives a real value as the nearest integer, not as bits */

    /* These run under the registry lock, and cannot fail. A fork's child may run `enable`,
     * `freeze`, `close` and `release` again, after a lost thread had begun them. */
    void (*init)(struct sdei_source *source);
    /* Registration. `is_revival` says that the event's last source was this one. Returns whether
     * readers keep their baselines. */
    bool (*open)(struct sdei_source *source, const void *details, bool is_revival);
    void (*enable)(struct sdei_event *event, struct sdei_source *source, bool is_enabled);
    /* The event is about to be removed while somebody reads it: keep its last value. */
    void (*freeze)(struct sdei_event *event, struct sdei_source *source);
    void (*close)(struct sdei_source *source);
    /* The event is removed and its last reader has left. */
    void (*release)(struct sdei_source *source);
    bool (*points_into)(const struct sdei_source *source, struct sdei_range range);
    /* Whether a live source is already what these details ask for. */
    bool (*is_same)(const struct sdei_source *source, const void *details);

    /* The rest run on any thread, without the registry lock. This gives the guard that a thread
     * is inside while it uses the user's variable or code. */
    const struct sdei_guard *(*guard)(const struct sdei_source *source);
    /* After a removal: makes the last use of the user's code, and closes the guard. */
    void (*finish)(struct sdei_event *event, struct sdei_source *source);
    /* Returns false if there is no value. */
    bool (*sample)(struct sdei_source *source, enum sdei_sampling sampling,
                   struct sdei_sample *sample);
    /* Fills in a zeroed sample with what one retained thread has counted. */
    void (*sample_thread)(const struct sdei_source *source, const struct sdei_thread *thread,
                          struct sdei_sample *sample);
    struct sdei_status (*write)(struct sdei_source *source, uint64_t bits);
    /* Returns the contents in memory that the caller frees, or NULL if there are none or memory
     * is out. An array gives its `length`. With `is_take`, a kind that has `clear` is emptied at
     * the same instant. */
    void *(*copy_out)(struct sdei_source *source, bool is_take, uint64_t *length);
    /* For a kind that PAPI's start and reset empty. */
    void (*clear)(struct sdei_source *source);

    /* For abilities that differ between the events of a kind. */
    bool (*is_real)(const struct sdei_source *source);
    bool (*is_32_bits)(const struct sdei_source *source);
    bool (*is_numeric)(const struct sdei_source *source);       /* though not a plain number */
    bool (*counts_by_thread)(const struct sdei_source *source); /* without `sample_thread` */
};

extern const struct sdei_kind sdei_placeholder_kind;

/* The row for a number of enum sde_kind. Any other number gives a row named "unknown". */
const struct sdei_kind *sdei_kind_at(unsigned number);

/* The kind's modifier with this suffix, or NULL. */
const struct sdei_modifier *sdei_kind_modifier(const struct sdei_kind *kind, const char *suffix);
