/* The tool interface: reading, resetting and arming events. */
#include "base/lock.h"
#include "kinds/external.h"
#include "kinds/histogram.h"
#include "kinds/numeric.h"
#include "papi/caller.h"
#include "papi/collections.h"
#include "papi/delivery.h"
#include "papi/dispatcher.h"
#include "papi/overflow.h"
#include "papi/scope.h"
#include "papi/scratch.h"
#include "papi/tool.h"
#include "registry/catalog.h"

enum {
    NO_VALUE = -1,
    CALL_BITS = 4,
};

#define NO_SUCH_ID ((struct sdei_status){SDE_ENOEVNT, "no event has this code"})

/* A set's values are adjacent, so a read of the very next one belongs to the same call. This is
 * that address and that call, in one word because a signal handler may read a set too. */
static SDEI_TLS _Atomic uint64_t next_read;

/* But a new set may lie just after where a destroyed one ended. It was then started after the last
 * call began, which this dates in the order of starts. */
static SDEI_TLS _Atomic uint64_t call_began_at;

static bool
is_newer_than_call(const struct sdei_slot *slot)
{
    return SDEI_LOAD(&slot->start_order) >= SDEI_LOAD(&call_began_at);
}

static uint64_t
pack_read(const long long *output, enum sdei_papi_call call)
{
    return (uint64_t)(uintptr_t)output << CALL_BITS | call;
}

static bool
read_without_slot(struct sdei_event *event, struct sdei_value *value)
{
    struct sdei_gauge from_the_beginning = {.event = event, .view = sdei_view_of(event)};

    return sdei_view_scope(event) != SDEI_SCOPE_THREAD &&
           sdei_gauge_read(&from_the_beginning, value);
}

static long long
read_number(struct sdei_event *event, struct sdei_slot *slot, enum sdei_papi_call call)
{
    struct sdei_value value;
    bool has_value = !slot                     ? read_without_slot(event, &value)
                     : call == SDEI_PAPI_ACCUM ? sdei_gauge_hold(&slot->gauge, &value)
                                               : sdei_gauge_read(&slot->gauge, &value);

    if (SDEI_UNLIKELY(!has_value))
        return NO_VALUE;
    /* Reals go as their bits, but for a histogram's mean: its figures all read by value. */
    return value.is_real &&
                   sdei_event_source_if(sdei_view_unscaled(event), &sdei_histogram_figure_kind)
               ? sdei_value_round(value)
               : value.integer;
}

static void
note_if_blocking(const struct sdei_event *event)
{
    const struct sdei_source *source = atomic_load(&sdei_view_subject(event)->source);

    if (source && source->kind != &sdei_counter_kind && source->kind != &sdei_variable_kind)
        sdei_delivery_note_blocking_read();
}

/* Handlers run before a set's first event is read: one that reads the set would overwrite the
 * values so far, and at a stop it must find every slot still there. */
static void
begin_call(const struct sdei_event *event, long long *output, enum sdei_papi_call call)
{
    if (sdei_has_armed && call != SDEI_PAPI_NONE && !sdei_libpapi_locks())
        sdei_delivery_pay_owed();

    struct sdei_slot *slot = call == SDEI_PAPI_STOP ? sdei_slot_to_read(event, output, call) : NULL;

    /* After a wrong guess, the thresholds of the set that really stops would go on running. */
    if (slot && atomic_load(&slot->is_guessed))
        for (struct sdei_slot *each = atomic_load(&event->papi_slots); each; each = each->next)
            if (atomic_load(&each->starter) && sdei_slot_is_in_doubt(each))
                sdei_delivery_before_visit(atomic_load(&each->starter));
    if (slot)
        sdei_overflow_stop(atomic_load(&slot->starter), output);
    SDEI_STORE(&call_began_at, atomic_load(&sdei_slot_starts));
}

static void
read_event(struct sdei_event *event, struct sdei_slot *slot, long long *output,
           enum sdei_papi_call call)
{
    uint64_t self = sdei_thread_serial(), starter = slot ? atomic_load(&slot->starter) : 0;
    struct sdei_value final;

    if (!slot && call > SDEI_PAPI_NONE)
        return;        /* a handler has just stopped the set, and left the final value there */
    sdei_busy_begin(); /* a callback may increment, and libpapi may hold its lock */
    if (slot)
        SDEI_STORE(call == SDEI_PAPI_ACCUM ? &slot->accumulating : &slot->last_reader, self);
    if (SDEI_UNLIKELY(starter && starter != self))
        sdei_delivery_before_visit(starter);
    note_if_blocking(event);
    if (sdei_collection_is(sdei_view_unscaled(event)) &&
        sdei_view_scope(event) != SDEI_SCOPE_THREAD)
        sdei_collection_read(sdei_view_unscaled(event), slot, call, output);
    else if (call == SDEI_PAPI_STOP && sdei_overflow_final_value(slot, &final))
        *output = final.integer;
    else
        *output = read_number(event, slot, call);
    if (call == SDEI_PAPI_STOP)
        sdei_slot_stop(slot);
    sdei_busy_end();
}

/* The usual case, without a call. */
static inline bool
accumulate_counter(struct sdei_slot *slot, long long *output)
{
    uint64_t self = SDEI_LOAD(&sdei_own_serial);
    int64_t value;

    if (SDEI_UNLIKELY(!slot || SDEI_LOAD(&slot->starter) != self || is_newer_than_call(slot) ||
                      !sdei_gauge_hold_counter(&slot->gauge, &value)))
        return false;
    SDEI_STORE(&slot->accumulating, self);
    SDEI_STORE(&next_read, pack_read(output + 1, SDEI_PAPI_ACCUM));
    *output = value;
    return true;
}

SDEI_NOINLINE static int
read_any(uint32_t id, long long *output, const void *frame, const void *return_address)
{
    struct sdei_event *event = sdei_catalog_get(id);
    uint64_t expected = SDEI_LOAD(&next_read);
    enum sdei_papi_call call = expected % (1 << CALL_BITS);

    if (!event || !output)
        return sdei_report("PAPI_read", NULL, NO_SUCH_ID);
    if (sdei_has_armed && sdei_dispatcher_answer_read(id, output))
        return SDE_OK;

    bool is_adjacent = expected == pack_read(output, call);
    struct sdei_slot *slot = is_adjacent ? sdei_slot_to_read(event, output, call) : NULL;

    if (!is_adjacent || (slot && is_newer_than_call(slot))) {
        call = sdei_papi_caller(frame, return_address);
        begin_call(event, output, call);
        slot = sdei_slot_to_read(event, output, call);
    }
    if (call != SDEI_PAPI_ACCUM || !accumulate_counter(slot, output)) {
        read_event(event, slot, output, call);
        SDEI_STORE(&next_read, pack_read(output + 1, call));
    }
    return SDE_OK;
}

int
sde_ti_read_counter(uint32_t id, long long *output)
{
    const struct sdei_event *event = sdei_catalog_get(id);

    if (event && SDEI_LOAD(&next_read) == pack_read(output, SDEI_PAPI_ACCUM) &&
        accumulate_counter(sdei_slot_bound_to(event, output), output))
        return SDE_OK;
    return read_any(id, output, __builtin_frame_address(0), __builtin_return_address(0));
}

static struct sdei_status
start_or_reset(struct sdei_event *event, enum sdei_papi_call call)
{
    struct sdei_slot *slot = call == SDEI_PAPI_RESET ? sdei_slot_to_reset(event) : NULL;

    if (!slot)
        slot = sdei_slot_start(event);
    if (!slot)
        return SDEI_NO_MEMORY;
    note_if_blocking(event);

    struct sdei_status status = sdei_gauge_reset(&slot->gauge);

    if (sdei_view_scope(event) != SDEI_SCOPE_THREAD)
        sdei_collection_reset(sdei_view_unscaled(event));
    if (call != SDEI_PAPI_RESET && sdei_has_armed)
        sdei_overflow_note_reset(slot);
    return status;
}

SDEI_NOINLINE static int
reset_any(struct sdei_event *event, const void *frame, const void *return_address)
{
    enum sdei_papi_call call = sdei_papi_caller(frame, return_address);

    if (!event)
        return sdei_report("PAPI_reset", NULL, NO_SUCH_ID);
    if (call == SDEI_PAPI_ACCUM) /* a handler has stopped the set, or accumulated it itself */
        return SDE_OK;
    sdei_busy_begin();

    struct sdei_status status = start_or_reset(event, call);

    sdei_busy_end();
    return sdei_report("PAPI_start", event->name, status);
}

int
sde_ti_reset_counter(uint32_t id)
{
    struct sdei_event *event = sdei_catalog_get(id);
    struct sdei_slot *slot = event ? sdei_slot_end_accum(event) : NULL;

    if (SDEI_UNLIKELY(!slot))
        return reset_any(event, __builtin_frame_address(0), __builtin_return_address(0));
    /* The zero moves to what accum has just read, so counts made since then are not lost. */
    sdei_gauge_commit(&slot->gauge);
    return SDE_OK;
}

static struct sdei_status
write_event(struct sdei_event *event, long long value)
{
    if (sdei_scope_wants_thread(event) &&
        (sdei_view_scope(event) == SDEI_SCOPE_THREAD || sdei_event_counts_by_thread(event)))
        return SDEI_INVALID("one thread's count cannot be written; name the event with :PROCESS");
    return sdei_event_write(sdei_view_unscaled(event), (uint64_t)value);
}

int
sde_ti_write_counter(uint32_t id, long long value)
{
    struct sdei_event *event = sdei_catalog_get(id);

    return event ? sdei_report("PAPI_write", event->name, write_event(event, value))
                 : sdei_report("PAPI_write", NULL, NO_SUCH_ID);
}

/* A result above 0 makes libpapi create or delete its timer, which only the scratch set wants. */
int
sde_ti_set_counter_overflow(uint32_t id, int threshold)
{
    struct sdei_event *event = sdei_catalog_get(id);

    if (sdei_scratch_is_arming())
        return 1;
    if (!event)
        return sdei_report("PAPI_overflow", NULL, NO_SUCH_ID);
    return sdei_report("PAPI_overflow", event->name,
                       sdei_overflow_arm(event, threshold, SDEI_PAPI_CALLER()));
}

/* libpapi asks this at the start of a set that has thresholds, and of no other, which makes it the
 * notice that we need. The answer is "no", or libpapi would start its own timer. */
int
sde_ti_is_counter_set_to_overflow(uint32_t id)
{
    struct sdei_event *event = sdei_catalog_get(id);
    struct sdei_slot *slot = event ? sdei_slot_started_by(event, sdei_thread_serial()) : NULL;

    if (slot) {
        sdei_busy_begin();
        sdei_overflow_start(slot);
        sdei_busy_end();
    }
    return 0;
}

int
sde_ti_is_simple_counter(uint32_t id)
{
    return sdei_dispatcher_should_check(id);
}

int
sde_ti_shutdown(void)
{
    sdei_overflow_disarm_all();
    sdei_scope_forget();
    for (uint32_t id = 0; id < sdei_catalog_count(); id++)
        sdei_slots_stop_all(sdei_catalog_at(id));
    return SDE_OK;
}
