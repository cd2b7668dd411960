/* A slot is one event's place in one running event set.
 *
 * libpapi never says which set it means. A start claims a slot for the calling thread, which runs
 * at most one set; the first read binds the slot to the address that the value goes to, which is
 * the set's own; and a stop frees it. Slots are recycled but never freed. Everything but start
 * and stop is signal-safe.
 */
#pragma once

#include "observe/gauge.h"
#include "papi/libpapi.h"

struct sdei_slot {
    struct sdei_slot *next;
    _Atomic bool is_claimed;      /* whoever sets it may write the rest */
    _Atomic uint64_t starter;     /* a thread's serial while the set runs, else 0 */
    _Atomic uint64_t start_order; /* later starts are higher */
    _Atomic(long long *) output;  /* NULL until the first read */
    _Atomic bool is_guessed;      /* another thread made that read, and had several slots to pick */
    _Atomic(const struct sdei_thread *) starters_record; /* or NULL */
    _Atomic(long long *) former_output;                  /* see suspect_orphans() */
    _Atomic uint64_t suspected_at;                       /* the order of the start that did so */
    _Atomic uint64_t last_reader;                        /* a thread's serial */
    _Atomic uint64_t accumulating; /* the thread between an accum's read and its reset */
    _Atomic int64_t due_count;     /* for a ":CNT", or -1: see collections.c */
    _Atomic(long long *) stopped_count_output; /* for a recorder: likewise */
    struct sdei_gauge gauge;
};

/* The order that the next start will have. */
extern _Atomic uint64_t sdei_slot_starts;

/* Each returns NULL if there is no such slot, or no memory for one. */
struct sdei_slot *sdei_slot_start(struct sdei_event *event);
struct sdei_slot *sdei_slot_started_by(const struct sdei_event *event, uint64_t thread);
struct sdei_slot *sdei_slot_to_read(const struct sdei_event *event, long long *output,
                                    enum sdei_papi_call call);
struct sdei_slot *sdei_slot_to_reset(const struct sdei_event *event);

/* Whether the starter has yet to show which address is its set's. */
static inline bool
sdei_slot_is_in_doubt(const struct sdei_slot *slot)
{
    return !atomic_load(&slot->output) || atomic_load(&slot->is_guessed);
}

static inline struct sdei_slot *
sdei_slot_bound_to(const struct sdei_event *event, const long long *output)
{
    struct sdei_slot *slot = atomic_load(&event->papi_slots);

    while (slot && atomic_load(&slot->output) != output)
        slot = slot->next;
    return slot;
}

/* The slot that this thread's accum has read, and is yet to reset. */
static inline struct sdei_slot *
sdei_slot_end_accum(const struct sdei_event *event)
{
    struct sdei_slot *slot = atomic_load(&event->papi_slots);
    uint64_t self = SDEI_LOAD(&sdei_own_serial);

    while (slot && SDEI_LOAD(&slot->accumulating) != self)
        slot = slot->next;
    if (!slot || !self)
        return NULL;
    SDEI_STORE(&slot->accumulating, 0);
    return slot;
}

void sdei_slot_stop(struct sdei_slot *slot);
void sdei_slots_stop_all(const struct sdei_event *event);
