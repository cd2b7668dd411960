/* The functions of tool.h that start, reset, write and arm events. */
#include "kinds/numeric.h"
#include "papi/caller.h"
#include "papi/delivery.h"
#include "papi/dispatcher.h"
#include "papi/overflow.h"
#include "papi/scope.h"
#include "papi/scratch.h"
#include "papi/tool.h"
#include "registry/catalog.h"

static struct sdei_status
start_or_reset(struct sdei_event *event, enum sdei_papi_call call)
{
    struct sdei_entry *entry = call == SDEI_PAPI_RESET ? sdei_entry_to_reset(event) : NULL;

    if (!entry)
        entry = sdei_entry_start(event);
    if (!entry)
        return SDEI_NO_MEMORY;
    sdei_delivery_before_read(event);

    struct sdei_status status = sdei_cursor_reset(&entry->cursor);
    struct sdei_source *source = atomic_load(&sdei_view_unscaled(event)->source);

    if (source && source->kind->clear && sdei_view_scope(event) != SDEI_SCOPE_THREAD)
        source->kind->clear(source);
    if (call != SDEI_PAPI_RESET && sdei_owner)
        sdei_overflow_note_reset(entry);
    return status;
}

SDEI_NOINLINE static int
reset_any(uint32_t id, const void *frame, const void *return_address)
{
    struct sdei_event *event = sdei_catalog_get(id);
    enum sdei_papi_call call = sdei_papi_caller(frame, return_address);

    if (!event)
        return sdei_report("PAPI_reset", NULL, SDEI_NO_SUCH_ID);
    /* No entry is waiting for this accum's reset: since the read, a handler has stopped the set or
     * called PAPI_accum itself. */
    if (call == SDEI_PAPI_ACCUM)
        return SDE_OK;
    sdei_busy_begin();

    struct sdei_status status = start_or_reset(event, call);

    sdei_busy_end();
    return sdei_report("PAPI_start", event->name, status);
}

int
sde_ti_reset_counter(uint32_t id)
{
    struct sdei_entry *entry = sdei_entry_end_accum(id);

    if (SDEI_UNLIKELY(!entry))
        return reset_any(id, SDEI_OWN_FRAME(), __builtin_return_address(0));
    /* The baseline moves to what the accum has just read, so later counts are not lost. */
    sdei_cursor_commit(&entry->cursor);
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
                 : sdei_report("PAPI_write", NULL, SDEI_NO_SUCH_ID);
}

/* A result above 0 makes libpapi create or delete its timer, which only the scratch set wants. */
int
sde_ti_set_counter_overflow(uint32_t id, int threshold)
{
    struct sdei_event *event = sdei_catalog_get(id);

    if (sdei_scratch_is_arming())
        return 1;
    if (!event)
        return sdei_report("PAPI_overflow", NULL, SDEI_NO_SUCH_ID);
    return sdei_report("PAPI_overflow", event->name,
                       sdei_overflow_arm(event, threshold, SDEI_PAPI_CALLER()));
}

/* libpapi asks this only when it starts a set that has thresholds, so this is where we start them.
 * The answer is always "no", or libpapi would start its own timer. */
int
sde_ti_is_counter_set_to_overflow(uint32_t id)
{
    struct sdei_event *event = sdei_catalog_get(id);
    struct sdei_entry *entry = event ? sdei_entry_started_by(event, sdei_thread_serial()) : NULL;

    if (entry && sdei_owner) {
        sdei_busy_begin();
        sdei_overflow_start(entry);
        sdei_busy_end();
    }
    return 0;
}

/* libpapi's dispatcher asks this to learn whether to compare the event with its deadline. */
int
sde_ti_is_simple_counter(uint32_t id)
{
    return sdei_dispatcher_should_check(id);
}

int
sde_ti_shutdown(void)
{
    sdei_arms_close_all();
    sdei_scope_forget();
    for (uint32_t id = 0; id < sdei_catalog_count(); id++)
        SDEI_FOR_EACH_ENTRY(entry, id)
            sdei_entry_stop(entry);
    return SDE_OK;
}
