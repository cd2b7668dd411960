/* An event is a name that lasts for ever. Its data is in a source, whose form depends on its kind.
 *
 * The handles that instrumented libraries hold point to events. Neither events nor their sources
 * are ever freed, so a stale handle is harmless and readers need no lock. Unless a field says
 * otherwise, it is written under the registry lock. Any thread may read the atomic fields; the
 * others are read under that lock too.
 */
#pragma once

#include "kinds/kind.h"

enum sdei_state {
    SDEI_PLACEHOLDER, /* named, but never registered */
    SDEI_LIVE,
    SDEI_REMOVED,
};

struct sdei_event {
    /* The slot of the event's cells while it is a live, enabled counter. Otherwise 0, where no
     * thread has a shard. The inline increment is compiled into programs and reads this field, so
     * the field must not move. */
    _Atomic uint32_t counter_slot;
    /* The same for a histogram, or a recorder of 8-byte elements. A histogram stores the bitwise
     * complement of its slot. If the event is passed to the other kind's fast path, the slot is
     * then beyond the end of the directory, and no shard is found. */
    _Atomic uint32_t word_slot;

    uint32_t id;              /* constant */
    _Atomic uint32_t readers; /* open cursors; any thread adds and subtracts, with no lock */
    _Atomic uint32_t resets;  /* counts the times that all readers' baselines were discarded */
    _Atomic uint8_t state;
    _Atomic uint8_t mode;
    _Atomic bool is_enabled;
    _Atomic bool was_requested; /* a tool asked for it by name */
    _Atomic bool was_polled;    /* a poll was opened on it; any thread sets this, with no lock */
    _Atomic bool has_views;
    _Atomic bool was_unloaded;   /* it was removed because dlclose unloaded its code or data */
    _Atomic uint8_t selection;   /* any thread sets bits, with no lock: see registry/selection.c */
    _Atomic uint8_t aggregation; /* an enum sde_aggregation plus 1, or 0 if none was set */
    uint32_t removed_by;         /* the low 32 bits of the serial of the thread that removed it */

    _Atomic(struct sdei_source *) source;  /* the present one; NULL for a placeholder */
    _Atomic(struct sdei_source *) sources; /* one of each kind that it ever had */
    _Atomic uint64_t registered_at;        /* the value of sdei_clock at that time */
    _Atomic(const char *) description;
    _Atomic(const char *) unit;
    _Atomic(struct sdei_label *) labels;
    _Atomic(struct sdei_event *) parent; /* of a modifier such as "name:CNT" */
    _Atomic(struct sdei_event *) next_modifier;
    _Atomic(struct sdei_source *) owner; /* the region or family that made this counter, or NULL */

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
    const void *details;    /* for the kind's `open`; the kind's header gives their type */
    bool has_only_count;    /* it gets only the first of the kind's modifiers */
    uintptr_t addresses[2]; /* of the user's variable or code that the event will use, or 0 */
    struct sdei_source *owner;
    bool is_unshown; /* it gets no metric until one is needed, and so opens no arena */
};

/* Advances at registrations, joinings and removals, under the registry lock. A take loads it with
 * no lock, so that the cursor can later tell which members of a group came or went after that
 * take. */
extern _Atomic uint64_t sdei_clock;

/* The sources whose kind has `changes_unseen`, so that a fork's child need not search every event
 * for them. They are pushed under the registry lock, and any thread reads them. */
struct sdei_unseen {
    struct sdei_unseen *next;
    struct sdei_source *source;
};

extern _Atomic(struct sdei_unseen *) sdei_unseen_sources;

/* The event's source of this kind, whether or not it is the present one; or NULL. */
static inline struct sdei_source *
sdei_event_find_source(const struct sdei_event *event, const struct sdei_kind *kind)
{
    struct sdei_source *source = atomic_load(&event->sources);

    while (source && source->kind != kind)
        source = source->next;
    return source;
}

/* Like sdei_event_find_source(), but creates the source if there is none. Returns NULL if memory is
 * out. The caller holds the registry lock. */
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

static inline bool
sdei_source_is_live(const struct sdei_source *source)
{
    return sdei_event_is_live(source->event) && atomic_load(&source->event->source) == source;
}

/* Returns the modifier of `parent` that follows `previous`, or NULL after the last. Pass `parent`
 * as `previous` to get the first. */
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

/* Returns false if there is no value, as for a placeholder or a kind that has no `sample`. */
static inline bool
sdei_event_sample(const struct sdei_event *event, enum sdei_sampling sampling,
                  struct sdei_sample *sample)
{
    /* Load `resets` first. A reset stores `total_at_reset` before it increments `resets`, so the
     * `total_at_reset` that we then load is from that reset or a later one. */
    *sample = (struct sdei_sample){.resets = atomic_load(&event->resets)};

    struct sdei_source *source = atomic_load(&event->source);

    return source && source->kind->sample && source->kind->sample(source, sampling, sample);
}

/* Samples only one thread's increments. The thread must be retained: see sdei_thread_retain().
 * Returns false if the kind cannot tell one thread's increments from another's. */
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

/* The kind of the present source. For a placeholder it is a row that has no operations. */
static inline const struct sdei_kind *
sdei_event_kind(const struct sdei_event *event)
{
    const struct sdei_source *source = atomic_load(&event->source);

    return source ? source->kind : &sdei_placeholder_kind;
}

bool sdei_event_is_real(const struct sdei_event *event);

/* Whether the event is a variable or a callback whose changes wrap at 32 bits. */
bool sdei_event_is_32_bits(const struct sdei_event *event);

/* Sets a read-write event to the integer or double that has these bits. If the event is not live,
 * this does nothing and succeeds. */
struct sdei_status sdei_event_write(struct sdei_event *event, uint64_t bits);
