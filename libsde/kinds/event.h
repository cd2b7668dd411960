/* An event is a name that lasts for ever, and behind it a source of one kind or another.
 *
 * Events are the handles that producers hold. Neither they nor their sources are ever freed, so a
 * stale handle is harmless and readers need no lock. Unless a field says otherwise, it is written
 * under the registry lock, and read under it too if it is not atomic.
 */
#pragma once

#include "kinds/kind.h"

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

    char name[]; /* "Library::event"; constant */
};

/* Labels are appended under the registry lock, and never change. */
struct sdei_label {
    _Atomic(struct sdei_label *) next;
    int64_t value;
    _Atomic(const char *) text;
};

/* What a registration asks for. */
struct sdei_definition {
    const struct sdei_kind *kind;
    int mode;
    const void *details;    /* of the type that the kind's header names */
    bool has_only_count;    /* it gets only the first of the kind's modifiers */
    uintptr_t addresses[2]; /* of the user's variable or code that the event will use, or 0 */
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

/* The modifier of `parent` after `previous`, which may be `parent` itself. NULL follows the last.
 */
static inline struct sdei_event *
sdei_event_next_modifier(const struct sdei_event *parent, const struct sdei_event *previous)
{
    struct sdei_event *next = atomic_load(&previous->next_modifier);

    return next && atomic_load(&next->parent) == parent ? next : NULL;
}

/* Walks an event and then its modifiers. */
#define SDEI_FOR_EACH_WITH_MODIFIERS(type, each, event)                                            \
    for (type * (each) = (event); (each); (each) = sdei_event_next_modifier(event, each))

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

/* The kind of the present source. A placeholder has one with no abilities. */
static inline const struct sdei_kind *
sdei_event_kind(const struct sdei_event *event)
{
    const struct sdei_source *source = atomic_load(&event->source);

    return source ? source->kind : &sdei_placeholder_kind;
}

bool sdei_event_is_real(const struct sdei_event *event);

/* Whether the event is a variable or a callback whose changes wrap at 32 bits. */
bool sdei_event_is_32_bits(const struct sdei_event *event);

/* Sets a read-write event to the value that these bits stand for. */
struct sdei_status sdei_event_write(struct sdei_event *event, uint64_t bits);
