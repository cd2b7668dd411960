/* The functions of tool.h that read events. */
#include "papi/caller.h"
#include "papi/collections.h"
#include "papi/delivery.h"
#include "papi/dispatcher.h"
#include "papi/overflow.h"
#include "papi/tool.h"
#include "registry/catalog.h"

enum {
    NO_VALUE = -1,
    CALL_BITS = 4,
};

/* libpapi reads a set's events in order, into adjacent words. So a read into the word after the
 * last one belongs to the same PAPI call, and need not examine the stack. This holds that next
 * address and the call, packed in one word because a signal handler may read a set too. */
static SDEI_TLS _Atomic uint64_t next_read;

/* A new set may happen to begin at that next address, just beyond a destroyed one. It can be told
 * by having been started after the last call began, so this holds `sdei_entry_starts` as of
 * then. */
static SDEI_TLS _Atomic uint64_t call_began_at;

static bool
is_newer_than_call(const struct sdei_entry *entry)
{
    return SDEI_LOAD(&entry->start_order) >= SDEI_LOAD(&call_began_at);
}

static uint64_t
pack_read(const long long *output, enum sdei_papi_call call)
{
    return (uint64_t)(uintptr_t)output << CALL_BITS | call;
}

static bool
read_without_entry(struct sdei_event *event, struct sdei_value *value)
{
    struct sdei_cursor from_the_beginning = {.event = event, .view = sdei_view_of(event)};

    return sdei_view_scope(event) != SDEI_SCOPE_THREAD &&
           sdei_cursor_read(&from_the_beginning, value);
}

static long long
read_number(struct sdei_event *event, struct sdei_entry *entry, enum sdei_papi_call call)
{
    struct sdei_value value;
    bool has_value = !entry                    ? read_without_entry(event, &value)
                     : call == SDEI_PAPI_ACCUM ? sdei_cursor_begin_take(&entry->cursor, &value)
                                               : sdei_cursor_read(&entry->cursor, &value);

    if (SDEI_UNLIKELY(!has_value))
        return NO_VALUE;
    /* PAPI gets a floating-point value as its bits, unless the kind asks for rounding. */
    return sdei_event_kind(sdei_view_unscaled(event))->is_rounded ? sdei_value_round(value)
                                                                  : value.integer;
}

/* Runs before a PAPI call reads its first event. Owed calls are made here and not between events,
 * since a handler that reads the set would overwrite the values so far. At a stop, it must also
 * find every entry still running. */
SDEI_NOINLINE static void
tend_thresholds(const struct sdei_event *event, long long *output, enum sdei_papi_call call)
{
    if (sdei_owner && call != SDEI_PAPI_NONE && !sdei_libpapi_locks())
        sdei_delivery_drain();

    struct sdei_entry *entry =
        call == SDEI_PAPI_STOP ? sdei_entry_to_read(event, output, call) : NULL;

    /* If the guess is wrong, the set that is really stopping keeps its thresholds running. So note
     * a visit to each thread that it may belong to. That keeps their handlers from using the
     * dispatcher, which needs a running set. */
    if (entry && atomic_load(&entry->is_guessed))
        SDEI_FOR_EACH_ENTRY(each, event->id)
            if (atomic_load(&each->starter) && sdei_entry_is_in_doubt(each))
                sdei_delivery_before_visit(atomic_load(&each->starter));
    if (entry)
        sdei_overflow_stop(atomic_load(&entry->starter), output);
}

SDEI_NOINLINE static void
read_event(struct sdei_event *event, struct sdei_entry *entry, long long *output,
           enum sdei_papi_call call)
{
    uint64_t self = sdei_thread_serial(), starter = entry ? atomic_load(&entry->starter) : 0;
    struct sdei_value final;

    /* A handler has just stopped the set, and that stop left the final value in `*output`. */
    if (!entry && call > SDEI_PAPI_NONE)
        return;
    /* Put handlers off, since a callback may increment a counter while libpapi holds its lock. */
    sdei_busy_begin();
    if (entry)
        SDEI_STORE(call == SDEI_PAPI_ACCUM ? &entry->accumulating : &entry->last_reader, self);
    if (SDEI_UNLIKELY(starter && starter != self))
        sdei_delivery_before_visit(starter);
    sdei_delivery_before_read(event);
    if (sdei_collection_is(sdei_view_unscaled(event)) &&
        sdei_view_scope(event) != SDEI_SCOPE_THREAD)
        sdei_collection_read(sdei_view_unscaled(event), entry, call, output);
    else if (call == SDEI_PAPI_STOP && sdei_overflow_final_value(entry, &final))
        *output = final.integer;
    else
        *output = read_number(event, entry, call);
    if (call == SDEI_PAPI_STOP)
        sdei_entry_stop(entry);
    sdei_busy_end();
}

/* The fast path, for a plain counter in this thread's own set, which is not stopping. In any other
 * case it does nothing, and returns false. */
static SDEI_ALWAYS_INLINE bool
read_counter(struct sdei_entry *entry, long long *output, enum sdei_papi_call call)
{
    uint64_t self = SDEI_LOAD(&sdei_own_serial);
    int64_t value;

    if (SDEI_UNLIKELY(!entry || SDEI_LOAD(&entry->starter) != self || is_newer_than_call(entry) ||
                      !sdei_cursor_read_counter(&entry->cursor, call == SDEI_PAPI_ACCUM, &value)))
        return false;
    SDEI_STORE(call == SDEI_PAPI_ACCUM ? &entry->accumulating : &entry->last_reader, self);
    SDEI_STORE(&next_read, pack_read(output + 1, call));
    *output = value;
    return true;
}

SDEI_NOINLINE static int
read_any(uint32_t id, long long *output, const void *frame, const void *return_address)
{
    struct sdei_event *event = sdei_catalog_get(id);
    uint64_t expected = SDEI_LOAD(&next_read);
    enum sdei_papi_call call = expected % (1 << CALL_BITS);

    if (SDEI_UNLIKELY(!event || !output))
        return sdei_report("PAPI_read", NULL, SDEI_NO_SUCH_ID);
    if (SDEI_UNLIKELY(sdei_owner) && sdei_dispatcher_answer_read(id, output))
        return SDE_OK;

    bool is_adjacent = expected == pack_read(output, call);
    struct sdei_entry *entry = is_adjacent ? sdei_entry_to_read(event, output, call) : NULL;

    if (!is_adjacent || (entry && is_newer_than_call(entry))) {
        call = sdei_papi_caller(frame, return_address);
        if (SDEI_UNLIKELY(sdei_owner || call == SDEI_PAPI_STOP))
            tend_thresholds(event, output, call);
        SDEI_STORE(&call_began_at, atomic_load(&sdei_entry_starts));
        entry = sdei_entry_to_read(event, output, call);
    }
    if (SDEI_LIKELY(call != SDEI_PAPI_STOP && read_counter(entry, output, call)))
        return SDE_OK;
    read_event(event, entry, output, call);
    SDEI_STORE(&next_read, pack_read(output + 1, call));
    return SDE_OK;
}

int
sde_ti_read_counter(uint32_t id, long long *output)
{
    if (SDEI_LIKELY(SDEI_LOAD(&next_read) == pack_read(output, SDEI_PAPI_ACCUM) &&
                    read_counter(sdei_entry_bound_to(id, output), output, SDEI_PAPI_ACCUM)))
        return SDE_OK;
    return read_any(id, output, SDEI_OWN_FRAME(), __builtin_return_address(0));
}
