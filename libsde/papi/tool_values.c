/* The tool interface: reading, resetting and arming events. */
#include "base/lock.h"
#include "kinds/histogram.h"
#include "papi/caller.h"
#include "papi/collections.h"
#include "papi/overflow.h"
#include "papi/profile.h"
#include "papi/tool.h"
#include "registry/catalog.h"
#include "thread/shards.h"

enum {
    NO_VALUE = -1,
};

#define NO_SUCH_ID ((struct sdei_status){SDE_ENOEVNT, "no event has this code"})

/* Calls are paid before a set's first event is read, since a handler that reads the set would
 * overwrite the values read so far. A set's values are adjacent. */
static void
pay_before_first_read(const long long *output)
{
    static SDEI_TLS uintptr_t next_output;

    if ((uintptr_t)output != next_output && !sdei_libpapi_locks())
        sdei_overflow_pay_owed();
    next_output = (uintptr_t)(output + 1);
}

static bool
read_without_slot(struct sdei_event *event, struct sdei_value *value)
{
    struct sdei_gauge from_the_beginning = {.event = event, .view = sdei_view_of(event)};

    return sdei_gauge_read(&from_the_beginning, value);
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
    return value.is_real && sdei_event_source_if(event, &sdei_histogram_figure_kind)
               ? sdei_value_round(value)
               : value.integer;
}

int
sde_ti_read_counter(uint32_t id, long long *output)
{
    struct sdei_event *event = sdei_catalog_get(id);

    if (SDEI_UNLIKELY(!event || !output))
        return sdei_report("PAPI_read", NULL, NO_SUCH_ID);
    if (SDEI_UNLIKELY(sdei_overflow_is_in_use()) && sdei_profile_answer_read(id, output))
        return SDE_OK;

    enum sdei_papi_call call = SDEI_PAPI_CALLER();

    if (SDEI_UNLIKELY(sdei_overflow_is_in_use()) && call != SDEI_PAPI_NONE)
        pay_before_first_read(output);

    struct sdei_slot *slot = sdei_slot_to_read(event, output, call);
    struct sdei_value final;
    bool is_stopping = slot && call == SDEI_PAPI_STOP;
    bool has_final = is_stopping && sdei_overflow_stop(slot, &final);

    sdei_busy_begin(); /* a callback may increment, and libpapi may hold its lock */
    if (SDEI_UNLIKELY(sdei_collection_is(event)))
        sdei_collection_read(event, slot, call, output);
    else
        *output = has_final ? final.integer : read_number(event, slot, call);
    if (is_stopping)
        sdei_slot_stop(slot);
    sdei_busy_end();
    return SDE_OK;
}

static struct sdei_status
start_or_reset(struct sdei_event *event, enum sdei_papi_call call)
{
    struct sdei_slot *slot = call == SDEI_PAPI_RESET ? sdei_slot_to_reset(event, call) : NULL;

    if (!slot)
        slot = sdei_slot_start(event);
    if (!slot)
        return SDEI_NO_MEMORY;

    struct sdei_status status = sdei_gauge_reset(&slot->gauge);

    sdei_collection_reset(event);
    if (call != SDEI_PAPI_RESET && sdei_overflow_has_timer())
        sdei_overflow_start(slot);
    return status;
}

int
sde_ti_reset_counter(uint32_t id)
{
    struct sdei_event *event = sdei_catalog_get(id);

    if (SDEI_UNLIKELY(!event))
        return sdei_report("PAPI_reset", NULL, NO_SUCH_ID);

    enum sdei_papi_call call = SDEI_PAPI_CALLER();

    /* The zero moves to what accum has just read, so counts made since then are not lost. */
    if (call == SDEI_PAPI_ACCUM) {
        struct sdei_slot *slot = sdei_slot_to_reset(event, call);

        if (slot)
            sdei_gauge_commit(&slot->gauge);
        return SDE_OK;
    }
    sdei_busy_begin();

    struct sdei_status status = start_or_reset(event, call);

    sdei_busy_end();
    return sdei_report("PAPI_start", event->name, status);
}

int
sde_ti_write_counter(uint32_t id, long long value)
{
    struct sdei_event *event = sdei_catalog_get(id);

    return event ? sdei_report("PAPI_write", event->name, sdei_event_write(event, (uint64_t)value))
                 : sdei_report("PAPI_write", NULL, NO_SUCH_ID);
}

int
sde_ti_set_counter_overflow(uint32_t id, int threshold)
{
    struct sdei_event *event = sdei_catalog_get(id);

    return event ? sdei_overflow_arm(event, threshold, SDEI_PAPI_CALLER() == SDEI_PAPI_PROFILE)
                 : sdei_report("PAPI_overflow", NULL, NO_SUCH_ID);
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
    return sdei_profile_is_sampling(id);
}

int
sde_ti_shutdown(void)
{
    sdei_overflow_disarm_all();
    for (uint32_t id = 0; id < sdei_catalog_count(); id++)
        sdei_slots_stop_all(sdei_catalog_get(id));
    return SDE_OK;
}
