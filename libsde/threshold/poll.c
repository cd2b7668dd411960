#include "threshold/poll.h"

#include "kinds/numeric.h"
#include "registry/listener.h"
#include "threshold/deadline.h"
#include "threshold/poll_thread.h"
#include "threshold/watch_call.h"

static _Atomic(struct sdei_poll *) polls; /* all ever opened; any thread pushes and reads */

bool (*sdei_poll_must_not_start_thread)(void);

struct sdei_status
sdei_poll_validate_event(struct sdei_event *event)
{
    if (!sdei_event_is_live(sdei_view_subject(event)))
        return SDEI_OK;
    if (!sdei_event_is_plain_number(event) || sdei_event_is_real(sdei_view_unscaled(event)))
        return SDEI_INVALID("only integer events can have a threshold");
    return SDEI_OK;
}

bool
sdei_poll_is_of_counter(const struct sdei_poll *poll)
{
    struct sdei_event *event = atomic_load(&poll->event), *counter = atomic_load(&poll->counter);

    return event && sdei_view_unscaled(event) == counter &&
           sdei_event_kind(counter)->sees_increments;
}

/* Returns false if there is nothing to measure. */
static bool
measure(struct sdei_poll *poll, uint64_t *position)
{
    struct sdei_value value;

    if (sdei_poll_is_of_counter(poll) || !sdei_event_is_plain_number(poll->cursor.event) ||
        !sdei_cursor_read(&poll->cursor, &value) || value.is_real)
        return false;
    *position = value.bits;
    return true;
}

/* The change in a 32-bit DELTA event wraps, so only the low 32 bits of its position are known. This
 * returns the position with those bits that is nearest to the next deadline. */
static uint64_t
unwrap(const struct sdei_poll *poll, uint64_t position)
{
    const struct sdei_event *event = sdei_view_unscaled(poll->cursor.event);
    uint64_t next = atomic_load(&poll->deadline);

    if (sdei_event_is_instant(event) || !sdei_event_is_32_bits(event) || poll->period > INT32_MAX)
        return position;
    return next + (uint64_t)(int64_t)(int32_t)(position - next);
}

/* Calls a watch's handler, or adds to a bound one's owed calls. */
static void
report(struct sdei_handler *handler, uint64_t crossings)
{
    uint64_t calls = crossings < SDEI_MAX_CALLS_PER_POLL ? crossings : SDEI_MAX_CALLS_PER_POLL;
    uint64_t phase = atomic_load(&handler->phase);
    struct sdei_call call;

    if (handler->ops && calls < crossings)
        sdei_account_add(SDEI_CALLS_DROPPED, (int64_t)(crossings - calls));
    if (handler->ops)
        sdei_handler_owe(handler, calls);
    else if (crossings && sdei_call_begin(&call, handler, phase))
        sdei_call_make(&call, handler, phase, crossings, NULL);
}

/* Measures the event and reports its crossings. Returns its position, or 0 if it has none. */
static uint64_t
check(struct sdei_poll *poll)
{
    uint64_t position = 0, crossed = 0;
    struct sdei_pass pass;
    bool has_position = measure(poll, &position);

    if (!sdei_guard_enter(&poll->reporting, &pass))
        return 0;
    if (has_position) {
        position = unwrap(poll, position);
        crossed = sdei_deadline_advance(&poll->deadline, position, poll->period);
    }
    report(poll->handler, crossed);
    if (poll->after_check)
        poll->after_check(poll);
    sdei_guard_leave(&pass);
    return position;
}

bool
sdei_poll_check(struct sdei_poll *poll)
{
    struct sdei_pass pass;

    if (!sdei_guard_enter(&poll->guard, &pass))
        return false;
    check(poll);
    sdei_guard_leave(&pass);
    return true;
}

static bool
needs_thread(const struct sdei_poll *poll)
{
    const struct sdei_event *event = atomic_load(&poll->event);

    return event &&
           (atomic_load(&poll->wants_every_tick) ||
            (sdei_event_is_live(sdei_view_subject(event)) && !sdei_poll_is_of_counter(poll)));
}

static bool
any_needs_thread(void)
{
    const struct sdei_poll *poll = atomic_load(&polls);

    while (poll && !needs_thread(poll))
        poll = poll->next;
    return poll;
}

static bool
check_all(void)
{
    bool any_is_running = false;

    SDEI_FOR_EACH(struct sdei_poll, poll, &polls)
        any_is_running |= sdei_poll_check(poll);
    return any_is_running;
}

static const struct sdei_poll_work work = {any_needs_thread, check_all};

struct sdei_status
sdei_poll_ensure_thread(const struct sdei_poll *poll)
{
    return needs_thread(poll) ? sdei_poll_thread_ensure(&work) : SDEI_OK;
}

/* A poll of a placeholder does not need the polling thread until the event is registered. */
static void
hear_of_event(const struct sde_event *handle, enum sde_notice notice, void *unused)
{
    const struct sdei_event *event = (const struct sdei_event *)handle;

    (void)unused;
    if (notice == SDE_NOTICE_ADDED && atomic_load(&event->was_polled) && any_needs_thread() &&
        !(sdei_poll_must_not_start_thread && sdei_poll_must_not_start_thread()))
        sdei_report("polling", event->name, sdei_poll_thread_ensure(&work));
}

SDEI_START_THRESHOLDS static void
follow_registrations(void)
{
    static struct sdei_listener listener = {.hear = hear_of_event};

    sdei_listener_add_forever(&listener);
}

void
sdei_poll_open(struct sdei_poll *poll, struct sdei_event *event, struct sdei_handler *handler)
{
    const struct sdei_view *view = sdei_view_of(event);

    if (!poll->is_listed)
        SDEI_PUSH(&polls, poll);
    poll->is_listed = true;
    sdei_guard_open(&poll->reporting);
    poll->handler = handler;
    atomic_store(&poll->wants_every_tick, false);
    atomic_store(&poll->counter, sdei_view_unscaled(event));
    atomic_store(&poll->event, event);
    atomic_store(&event->was_polled, true);
    if (view)
        atomic_store(&view->target->was_polled, true);
}

struct sdei_status
sdei_poll_prepare(struct sdei_poll *poll, bool prefers_thread)
{
    uint64_t position = 0;
    struct sdei_status status = sdei_cursor_open(&poll->cursor, atomic_load(&poll->event),
                                                 SDEI_CALL_CALLBACKS, prefers_thread);

    if (status.code != SDE_OK)
        return status;
    status = sdei_cursor_reset(&poll->cursor);
    if (status.code != SDE_OK) {
        sdei_cursor_close(&poll->cursor);
        return status;
    }
    measure(poll, &position);
    atomic_store(&poll->deadline, position + poll->distance);
    atomic_store(&poll->is_prepared, true);
    return SDEI_OK;
}

void
sdei_poll_launch(struct sdei_poll *poll)
{
    sdei_guard_open(&poll->guard);
    sdei_poll_thread_wake();
}

void
sdei_poll_stop(struct sdei_poll *poll, bool checks_once_more)
{
    if (!atomic_exchange(&poll->is_prepared, false))
        return;
    sdei_guard_close(&poll->guard);
    sdei_guard_wait(&poll->guard);
    if (checks_once_more) {
        uint64_t position = check(poll);

        poll->distance = atomic_load(&poll->deadline) - position;
    }
    sdei_cursor_close(&poll->cursor);
}

void
sdei_poll_close(struct sdei_poll *poll)
{
    sdei_poll_stop(poll, false);
    atomic_store(&poll->event, NULL);
    sdei_poll_thread_wake(); /* so that the thread ends soon, if this was the last poll */
}
