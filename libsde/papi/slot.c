#include "papi/slot.h"

#include "base/memory.h"
#include "thread/shards.h"

struct sdei_slot *
sdei_slot_started_by(const struct sdei_event *event, uint64_t thread)
{
    struct sdei_slot *slot = atomic_load(&event->papi_slots);

    while (slot && atomic_load(&slot->starter) != thread)
        slot = slot->next;
    return slot;
}

static struct sdei_slot *
claim(struct sdei_event *event)
{
    struct sdei_slot *slot = atomic_load(&event->papi_slots);

    while (slot && (atomic_load(&slot->is_claimed) || atomic_exchange(&slot->is_claimed, true)))
        slot = slot->next;
    if (!slot && (slot = sdei_keep_lines(sizeof *slot))) {
        atomic_init(&slot->is_claimed, true);
        SDEI_PUSH(&event->papi_slots, slot);
    }
    return slot;
}

struct sdei_slot *
sdei_slot_start(struct sdei_event *event)
{
    static _Atomic uint64_t starts;
    uint64_t self = sdei_thread_serial();
    struct sdei_slot *slot = sdei_slot_started_by(event, self); /* if we missed its stop */

    if (!slot && (slot = claim(event)))
        sdei_gauge_open(&slot->gauge, event, SDEI_CALL_CALLBACKS);
    if (!slot)
        return NULL;
    atomic_store(&slot->output, NULL);
    atomic_store(&slot->last_reader, 0);
    atomic_store(&slot->accumulating, 0);
    atomic_store(&slot->due_count, -1);
    atomic_store(&slot->stopped_count_output, NULL);
    atomic_store(&slot->start_order, atomic_fetch_add(&starts, 1));
    atomic_store(&slot->starter, self);
    return slot;
}

void
sdei_slot_stop(struct sdei_slot *slot)
{
    if (!atomic_exchange(&slot->starter, 0))
        return;
    atomic_store(&slot->output, NULL);
    atomic_store(&slot->accumulating, 0);
    sdei_gauge_close(&slot->gauge);
    atomic_store(&slot->is_claimed, false);
}

void
sdei_slots_stop_all(const struct sdei_event *event)
{
    for (struct sdei_slot *slot = atomic_load(&event->papi_slots); slot; slot = slot->next)
        sdei_slot_stop(slot);
}

static struct sdei_slot *
latest_started(const struct sdei_event *event, bool must_be_unread)
{
    struct sdei_slot *latest = NULL;

    for (struct sdei_slot *slot = atomic_load(&event->papi_slots); slot; slot = slot->next) {
        if (!atomic_load(&slot->starter) || (must_be_unread && atomic_load(&slot->output)))
            continue;
        if (!latest || atomic_load(&slot->start_order) > atomic_load(&latest->start_order))
            latest = slot;
    }
    return latest;
}

/* A set's first read most likely comes from the thread that started it. */
static struct sdei_slot *
bind(const struct sdei_event *event, long long *output, enum sdei_papi_call call)
{
    struct sdei_slot *own = sdei_slot_started_by(event, sdei_thread_serial());
    struct sdei_slot *slot = own && !atomic_load(&own->output) ? own : NULL;
    long long *unbound = NULL;

    if (!slot && call != SDEI_PAPI_NONE)
        slot = latest_started(event, true);
    if (slot && atomic_compare_exchange_strong(&slot->output, &unbound, output))
        return slot;
    slot = sdei_slot_bound_to(event, output); /* another thread may have been first */
    return slot ? slot : own;
}

struct sdei_slot *
sdei_slot_to_read(const struct sdei_event *event, long long *output, enum sdei_papi_call call)
{
    struct sdei_slot *slot = sdei_slot_bound_to(event, output);

    if (SDEI_UNLIKELY(!slot))
        slot = bind(event, output, call);
    if (slot)
        SDEI_STORE(call == SDEI_PAPI_ACCUM ? &slot->accumulating : &slot->last_reader,
                   sdei_thread_serial());
    return slot;
}

struct sdei_slot *
sdei_slot_to_reset(const struct sdei_event *event)
{
    uint64_t self = sdei_thread_serial();
    struct sdei_slot *slot = atomic_load(&event->papi_slots);
    struct sdei_slot *own = sdei_slot_started_by(event, self);

    if (own)
        return own;
    while (slot && !(atomic_load(&slot->starter) && SDEI_LOAD(&slot->last_reader) == self))
        slot = slot->next;
    return slot ? slot : latest_started(event, false);
}
