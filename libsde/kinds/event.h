/* An event is a name that lasts for ever, and behind it a source of one kind or another.
 *
 * Events are the handles that producers hold. Neither they nor their sources are ever freed, so a
 * stale handle is harmless and readers need no lock. Unless a field says otherwise, it is written
 * under the registry lock, and read under it too if it is not atomic.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/compiler.h"
#include "base/gate.h"
#include "base/status.h"
#include "base/value.h"
#include "thread/thread.h"

enum sdei_state {
    SDEI_PLACEHOLDER, /* named, but never registered */
    SDEI_LIVE,
    SDEI_REMOVED,
};

struct sdei_event {
    /* The shard slot of a live, enabled counter, else 0. Part of the inline increment's layout. */
    _Atomic uint32_t counter_slot;
    /* Likewise of a recorder of 8-byte elements. A histogram keeps the complement of its slot here,
     * so that neither kind's fast path can find the other's shard. */
    _Atomic uint32_t word_slot;

    uint32_t id;              /* constant */
    _Atomic uint32_t readers; /* any thread adds and subtracts */
    _Atomic uint32_t resets;  /* how often every reader's zero was discarded */
    _Atomic uint8_t state;
    _Atomic uint8_t mode;
    _Atomic bool is_enabled;
    _Atomic bool was_requested; /* a tool asked for it by name */
    _Atomic bool was_polled;    /* a threshold was set on it, by any thread */
    _Atomic bool has_views;
    _Atomic bool was_unloaded; /* it is removed, and dlclose did that */
    uint32_t removed_by;       /* the low half of that thread's serial */

    _Atomic(struct sdei_source *) source;  /* the present one; NULL for a placeholder */
    _Atomic(struct sdei_source *) sources; /* one of each kind that it ever had */
    _Atomic uint64_t registered_at;        /* on sdei_clock */
    _Atomic(const char *) description;
    _Atomic(const char *) unit;
    _Atomic(struct sdei_label *) labels;
    _Atomic(struct sdei_event *) parent; /* of a modifier such as "name:CNT" */
    _Atomic(struct sdei_event *) next_modifier;

    struct sdei_library *library;
    _Atomic(struct sdei_event *) next_in_library;
    struct sdei_membership *memberships;
    _Atomic(struct sdei_slot *) papi_slots; /* any thread pushes */

    char name[]; /* "Library::event"; constant */
};

/* Labels are appended under the registry lock, and never change. */
struct sdei_label {
    _Atomic(struct sdei_label *) next;
    int64_t value;
    _Atomic(const char *) text;
};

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
    uint64_t total_at_birth; /* as this registration found it */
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

/* An event that comes and goes with another, as "name:CNT" does. */
struct sdei_modifier {
    const char *suffix;
    const char *description;
    const struct sdei_kind *kind;
    int which;
};

struct sdei_definition {
    const struct sdei_kind *kind;
    int mode;
    const void *details; /* of the type that the kind's header names */
    const struct sdei_modifier *modifiers;
    size_t modifier_count;
    uintptr_t uses[2]; /* addresses of the user's that the event will touch, or 0 */
};

/* What one kind of event does. All but `size` and `open` are optional. */
struct sdei_kind {
    size_t size;
    bool is_plain_number;   /* cheap and lock-free to read, so it may be grouped and armed */
    bool is_always_instant; /* so a reset need not sample it */

    /* These run under the registry lock, and cannot fail. A fork's child may run `enable`,
     * `freeze`, `close` and `release` again, after a lost thread had begun them. */
    void (*init)(struct sdei_source *source);
    /* `is_revival` says that the event's last source was this one. Returns whether the totals of
     * its readers carry on. */
    bool (*open)(struct sdei_event *event, struct sdei_source *source, const void *details,
                 bool is_revival);
    void (*enable)(struct sdei_event *event, struct sdei_source *source, bool is_enabled);
    /* The event is about to be removed while somebody reads it: keep its last value. */
    void (*freeze)(struct sdei_event *event, struct sdei_source *source);
    void (*close)(struct sdei_event *event, struct sdei_source *source);
    /* The event is removed and its last reader has left. */
    void (*release)(struct sdei_event *event, struct sdei_source *source);
    bool (*points_into)(const struct sdei_source *source, struct sdei_range range);

    /* Whether a live source is already what these details ask for. */
    bool (*is_same)(const struct sdei_source *source, const void *details);

    /* These run on any thread, without the registry lock. */
    const struct sdei_gate *(*gate)(const struct sdei_source *source);
    /* After a removal: makes the last use of the user's code, and closes the gate. */
    void (*finish)(struct sdei_event *event, struct sdei_source *source);
    /* Returns false if there is no value. */
    bool (*sample)(struct sdei_source *source, enum sdei_sampling sampling,
                   struct sdei_sample *sample);
    /* Fills in a zeroed sample with what one retained thread has counted. */
    void (*sample_thread)(const struct sdei_source *source, const struct sdei_thread *thread,
                          struct sdei_sample *sample);
    struct sdei_status (*write)(struct sdei_source *source, uint64_t bits);
    bool (*is_real)(const struct sdei_source *source);
};

/* Orders registrations against the starts of readers. Registrations advance it. */
extern _Atomic uint64_t sdei_clock;

/* The event's source of this kind, whether or not it is the present one; or NULL. */
static inline struct sdei_source *
sdei_event_find_source(const struct sdei_event *event, const struct sdei_kind *kind)
{
    struct sdei_source *source = atomic_load(&event->sources);

    while (source && source->kind != kind)
        source = source->next;
    return source;
}

/* The same, creating it if need be; NULL if memory is out. The caller holds the registry lock. */
struct sdei_source *sdei_event_obtain_source(struct sdei_event *event,
                                             const struct sdei_kind *kind);

/* The present source if it is of this kind, or NULL. */
static inline struct sdei_source *
sdei_event_source_if(const struct sdei_event *event, const struct sdei_kind *kind)
{
    struct sdei_source *source = atomic_load(&event->source);

    return source && source->kind == kind ? source : NULL;
}

static inline bool
sdei_event_is_live(const struct sdei_event *event)
{
    return atomic_load(&event->state) == SDEI_LIVE;
}

/* Steps through an event and then its modifiers. NULL follows the last. */
static inline struct sdei_event *
sdei_event_next_in_family(const struct sdei_event *parent, const struct sdei_event *previous)
{
    struct sdei_event *next = atomic_load(&previous->next_modifier);

    return next && atomic_load(&next->parent) == parent ? next : NULL;
}

static inline bool
sdei_event_is_instant(const struct sdei_event *event)
{
    return SDEI_LOAD(&event->mode) & PAPI_SDE_INSTANT;
}

/* Returns false for a placeholder, and for kinds that have no sample of their own. */
static inline bool
sdei_event_sample(const struct sdei_event *event, enum sdei_sampling sampling,
                  struct sdei_sample *sample)
{
    /* First: a reset stores its total before it counts itself, so the total is no older. */
    *sample = (struct sdei_sample){.resets = atomic_load(&event->resets)};

    struct sdei_source *source = atomic_load(&event->source);

    return source && source->kind->sample && source->kind->sample(source, sampling, sample);
}

/* The same, of one retained thread's increments. Returns false if the kind cannot tell them. */
static inline bool
sdei_event_sample_thread(const struct sdei_event *event, const struct sdei_thread *thread,
                         struct sdei_sample *sample)
{
    *sample = (struct sdei_sample){.resets = atomic_load(&event->resets)};

    const struct sdei_source *source = atomic_load(&event->source);

    if (!source || !source->kind->sample_thread)
        return false;
    source->kind->sample_thread(source, thread, sample);
    return true;
}

bool sdei_event_is_real(const struct sdei_event *event);

/* Sets a read-write event to the value that these bits stand for. */
struct sdei_status sdei_event_write(struct sdei_event *event, uint64_t bits);

static inline bool
sdei_range_holds(struct sdei_range range, uintptr_t address)
{
    return address >= range.start && address < range.end;
}
