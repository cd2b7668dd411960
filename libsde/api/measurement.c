/* sde.h: measurements. One has a cursor on every name that matches, registered or not. A listener
 * adds cursors for later names, so that an event is being read before it can be removed. */
#include <sde.h>
#include <string.h>

#include "api/handles.h"
#include "api/names.h"
#include "base/memory.h"
#include "kinds/group.h"
#include "read/cursor.h"
#include "registry/catalog.h"
#include "registry/listener.h"
#include "registry/lock.h"

struct followed {
    struct followed *next;
    struct sdei_cursor cursor;
    struct sdei_value before;
    bool was_live; /* at the opening */
};

/* The listener may be looking at one at any time, so they are used again and never freed. */
struct sde_measurement {
    struct sde_measurement *next;
    _Atomic bool is_taken;
    /* Open while it is in use. Its owner writes the next three fields before that, and threads
     * inside the guard write the rest. */
    struct sdei_guard guard;
    char glob[SDEI_MAX_NAME + 1];
    uint64_t opened_at;       /* by sdei_clock */
    uint32_t known_names;     /* at the opening */
    _Atomic uint32_t next_id; /* the events before this one have been looked at */
    _Atomic(struct followed *) followed;
    _Atomic bool has_failed;
    struct sdei_baselines
        at_opening; /* for groups that get these members later; the opening fills it */
};

static _Atomic(struct sde_measurement *) measurements; /* any thread pushes and reads */

/* A quantile has no change to speak of, and reading it would sort its recorder. */
static bool
has_change(const struct sdei_event *event)
{
    const struct sdei_event *parent = atomic_load(&event->parent);
    const struct sdei_modifier *row =
        parent ? sdei_kind_modifier(sdei_event_kind(parent), event->name + strlen(parent->name))
               : NULL;

    return sdei_event_kind(event)->is_plain_number && (!row || row->merge == SDEI_MERGE_SUM);
}

/* Returns NULL if the event does not match, or memory is out. */
static struct followed *
follow(struct sde_measurement *measurement, struct sdei_event *event)
{
    if (sdei_view_of(event) ||
        (sdei_event_is_live(event) && atomic_load(&event->parent) && !has_change(event)) ||
        !sdei_api_matches(measurement->glob, event->name))
        return NULL;

    struct followed *followed = sdei_alloc_zeroed(sizeof *followed);

    if (!followed ||
        sdei_cursor_open(&followed->cursor, event, SDEI_CALL_CALLBACKS, false).code != SDE_OK) {
        sdei_free(followed, sizeof *followed);
        atomic_store(&measurement->has_failed, true);
        return NULL;
    }
    followed->cursor.process.keeps_removed = true;
    followed->cursor.process.shared = &measurement->at_opening;
    atomic_store(&followed->cursor.process.taken_at, measurement->opened_at);
    atomic_store(&followed->cursor.process.names_at_take, measurement->known_names);
    return followed;
}

static void
stop_following(struct followed *followed)
{
    sdei_cursor_close(&followed->cursor);
    sdei_free(followed, sizeof *followed);
}

/* Several threads may open a cursor on one event, and the one that moves `next_id` keeps its own.
 */
static void
follow_new_names(struct sde_measurement *measurement)
{
    struct sdei_pass pass;

    if (!sdei_guard_enter(&measurement->guard, &pass))
        return;
    for (uint32_t id; (id = atomic_load(&measurement->next_id)) < sdei_catalog_count();) {
        struct followed *followed = follow(measurement, sdei_catalog_at(id));
        bool is_first = atomic_compare_exchange_strong(&measurement->next_id, &id, id + 1);

        if (followed && is_first)
            SDEI_PUSH(&measurement->followed, followed);
        else if (followed)
            stop_following(followed);
    }
    sdei_guard_leave(&pass);
}

static void
hear(const struct sde_event *event, enum sde_notice notice, void *unused)
{
    (void)event, (void)notice, (void)unused;
    SDEI_FOR_EACH(struct sde_measurement, each, &measurements)
        follow_new_names(each);
}

/* Several threads may each add a listener. Hearing twice does no harm. */
static bool
start_listening(void)
{
    static _Atomic bool is_listening;

    if (!atomic_load(&is_listening) && sdei_listener_add(hear, NULL))
        atomic_store(&is_listening, true);
    return atomic_load(&is_listening);
}

static struct sde_measurement *
take_measurement(void)
{
    SDEI_FOR_EACH(struct sde_measurement, each, &measurements)
        if (!atomic_exchange(&each->is_taken, true))
            return each;

    struct sde_measurement *made = sdei_alloc_forever(sizeof *made);

    if (made) {
        atomic_init(&made->is_taken, true);
        SDEI_PUSH(&measurements, made);
    }
    return made;
}

static void
follow_from_now(struct sde_measurement *measurement, struct sdei_event *event)
{
    struct followed *followed = follow(measurement, event);

    if (!followed)
        return;
    SDEI_PUSH(&measurement->followed, followed);
    followed->was_live = sdei_event_is_live(event);
    if (has_change(event) &&
        (sdei_cursor_reset(&followed->cursor).code != SDE_OK ||
         (!sdei_as_group(event) && !sdei_baselines_add_member(&measurement->at_opening, event,
                                                              &followed->cursor.process.own))))
        atomic_store(&measurement->has_failed, true);
    /* A DELTA value is 0 now. Reading it would only drop what other threads have just counted. */
    if (followed->was_live && has_change(event) &&
        (sdei_event_is_instant(event) || followed->cursor.process.met_instant))
        sdei_cursor_read(&followed->cursor, &followed->before);
}

int
sde_measurement_open(struct sde_measurement **result, const char *glob)
{
    glob = glob ? sdei_api_bare_name(glob) : "*";
    if (!result || strlen(glob) > SDEI_MAX_NAME)
        return sdei_report(__func__, NULL,
                           result ? SDEI_INVALID("the glob is longer than 4095 bytes")
                                  : SDEI_INVALID("an argument is NULL"));

    struct sde_measurement *measurement = start_listening() ? take_measurement() : NULL;

    if (!measurement)
        return sdei_report(__func__, glob, SDEI_NO_MEMORY);

    memcpy(measurement->glob, glob, strlen(glob) + 1);
    atomic_fetch_add(&sdei_awaiting_groups, 1);
    sdei_registry_lock(); /* so that no registration is half done */
    measurement->known_names = sdei_catalog_count();
    measurement->opened_at = atomic_load(&sdei_clock);
    sdei_registry_unlock();
    atomic_store(&measurement->next_id, measurement->known_names);
    atomic_store(&measurement->has_failed, false);
    sdei_guard_open(&measurement->guard);
    for (uint32_t id = 0; id < measurement->known_names; id++)
        follow_from_now(measurement, sdei_catalog_at(id));
    follow_new_names(measurement);
    if (atomic_load(&measurement->has_failed)) {
        sde_measurement_close(measurement);
        return sdei_report(__func__, glob, SDEI_NO_MEMORY);
    }
    *result = measurement;
    return SDE_OK;
}

int
sde_measurement_read(struct sde_measurement *measurement, struct sde_change *changes,
                     size_t capacity, size_t *count)
{
    if (!measurement || !count || (capacity && !changes))
        return sdei_report(__func__, NULL, SDEI_INVALID("an argument is NULL"));
    sdei_guard_wait_until_alone(&measurement->guard); /* a cursor may be on its way to the list */
    if (atomic_load(&measurement->has_failed))
        return sdei_report(__func__, measurement->glob, SDEI_NO_MEMORY);
    *count = 0;
    SDEI_FOR_EACH(struct followed, each, &measurement->followed) {
        const struct sdei_event *event = each->cursor.event;
        bool is_new = atomic_load(&event->registered_at) > measurement->opened_at;
        struct sdei_value value = {0};

        if (!(each->was_live || is_new) || !has_change(event) || (*count)++ >= capacity)
            continue;

        bool has_value = sdei_cursor_read(&each->cursor, &value);

        value = sdei_value_subtract(value, each->before);
        changes[*count - 1] =
            (struct sde_change){sdei_outside(event), sdei_public_value(has_value, &value)};
    }
    return SDE_OK;
}

void
sde_measurement_close(struct sde_measurement *measurement)
{
    if (!measurement)
        return;
    sdei_guard_close(&measurement->guard);
    sdei_guard_wait(&measurement->guard);
    for (struct followed *each = atomic_exchange(&measurement->followed, NULL), *next; each;
         each = next) {
        next = each->next;
        stop_following(each);
    }
    sdei_baselines_clear(&measurement->at_opening);
    atomic_fetch_sub(&sdei_awaiting_groups, 1);
    atomic_store(&measurement->is_taken, false);
}
