#include "papi/slot.h"

#include "base/memory.h"
#include "papi/scope.h"

_Atomic uint64_t sdei_slot_starts;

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

/* A thread may exit with its set running, and others may go on reading that. But if it called
 * PAPI_unregister_thread, libpapi has freed the set, and the one now starting may have its address.
 * So that address is no longer taken on trust. */
static void
suspect_orphans(const struct sdei_event *event, uint64_t order)
{
    for (struct sdei_slot *slot = atomic_load(&event->papi_slots); slot; slot = slot->next) {
        const struct sdei_thread *record = atomic_load(&slot->starters_record);
        long long *output = atomic_load(&slot->output);

        if (output && record && sdei_thread_has_exited(record, atomic_load(&slot->starter))) {
            atomic_store(&slot->suspected_at, order);
            atomic_store(&slot->former_output, output);
            atomic_compare_exchange_strong(&slot->output, &output, NULL);
        }
    }
}

static struct sdei_slot *
open_slot(struct sdei_event *event)
{
    struct sdei_slot *slot = claim(event);

    if (!slot ||
        sdei_gauge_open(&slot->gauge, event, SDEI_CALL_CALLBACKS, sdei_scope_prefers_thread())
                .code == SDE_OK)
        return slot;
    atomic_store(&slot->is_claimed, false);
    return NULL;
}

struct sdei_slot *
sdei_slot_start(struct sdei_event *event)
{
    uint64_t self = sdei_thread_serial(), order = atomic_fetch_add(&sdei_slot_starts, 1);
    struct sdei_slot *slot = sdei_slot_started_by(event, self); /* if we missed its stop */

    if (!slot && !(slot = open_slot(event)))
        return NULL;
    suspect_orphans(event, order);
    atomic_store(&slot->output, NULL);
    atomic_store(&slot->is_guessed, false);
    atomic_store(&slot->former_output, NULL);
    atomic_store(&slot->last_reader, 0);
    atomic_store(&slot->accumulating, 0);
    atomic_store(&slot->due_count, -1);
    atomic_store(&slot->stopped_count_output, NULL);
    atomic_store(&slot->start_order, order);
    atomic_store(&slot->starters_record, sdei_thread_enrol());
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
        if (!atomic_load(&slot->starter) ||
            (must_be_unread && (atomic_load(&slot->output) || atomic_load(&slot->former_output))))
            continue;
        if (!latest || atomic_load(&slot->start_order) > atomic_load(&latest->start_order))
            latest = slot;
    }
    return latest;
}

static struct sdei_slot *
find_suspect(const struct sdei_event *event, const long long *output)
{
    struct sdei_slot *slot = atomic_load(&event->papi_slots);

    while (slot && !(atomic_load(&slot->starter) && atomic_load(&slot->former_output) == output))
        slot = slot->next;
    return slot;
}

static bool
has_rival(const struct sdei_event *event, const struct sdei_slot *slot)
{
    const struct sdei_slot *each = atomic_load(&event->papi_slots);

    while (each && (each == slot || !atomic_load(&each->starter) || !sdei_slot_is_in_doubt(each)))
        each = each->next;
    return each;
}

/* A set's first read most likely comes from the thread that started it. */
static struct sdei_slot *
bind(const struct sdei_event *event, long long *output, enum sdei_papi_call call)
{
    struct sdei_slot *own = sdei_slot_started_by(event, sdei_thread_serial());
    struct sdei_slot *slot = own && !atomic_load(&own->output) ? own : NULL;
    struct sdei_slot *suspect = find_suspect(event, output);
    long long *unbound = NULL;

    if (suspect && slot && atomic_load(&slot->start_order) >= atomic_load(&suspect->suspected_at))
        sdei_slot_stop(suspect);
    else if (suspect)
        slot = suspect;
    if (!slot && call != SDEI_PAPI_NONE)
        slot = latest_started(event, true);
    if (slot && atomic_compare_exchange_strong(&slot->output, &unbound, output)) {
        atomic_store(&slot->is_guessed, slot != own && slot != suspect && has_rival(event, slot));
        return slot;
    }
    slot = sdei_slot_bound_to(event, output); /* another thread may have been first */
    return slot ? slot : own;
}

/* A starter's own first read overrules what other threads have guessed: both the slot that they
 * bound to its address, and the address that they bound to its slot. */
static struct sdei_slot *
overrule_guesses(const struct sdei_event *event, struct sdei_slot *guessed, long long *output)
{
    struct sdei_slot *own = sdei_slot_started_by(event, sdei_thread_serial());

    if (!own || !sdei_slot_is_in_doubt(own))
        return guessed;
    if (guessed)
        atomic_compare_exchange_strong(&guessed->output, &output, NULL);
    atomic_store(&own->output, NULL);
    return NULL;
}

struct sdei_slot *
sdei_slot_to_read(const struct sdei_event *event, long long *output, enum sdei_papi_call call)
{
    struct sdei_slot *slot = sdei_slot_bound_to(event, output);

    if (SDEI_UNLIKELY(!slot || SDEI_LOAD(&slot->is_guessed)))
        slot = overrule_guesses(event, slot, output);
    return SDEI_UNLIKELY(!slot) ? bind(event, output, call) : slot;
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
