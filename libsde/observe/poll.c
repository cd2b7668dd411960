#include "observe/poll.h"

#include "kinds/counter.h"
#include "kinds/external.h"
#include "kinds/numeric.h"
#include "observe/marks.h"
#include "observe/poll_thread.h"
#include "registry/listener.h"

static _Atomic(struct sdei_poll *) polls; /* any thread pushes and reads */

bool (*sdei_poll_must_not_start_thread)(void);

struct sdei_status
sdei_poll_check_armable(struct sdei_event *event)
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
           sdei_event_source_if(counter, &sdei_counter_kind);
}

/* Returns false if there is nothing to measure. */
static bool
measure(struct sdei_poll *poll, uint64_t *position)
{
    struct sdei_value value;

    if (sdei_poll_is_of_counter(poll) || !sdei_event_is_plain_number(poll->gauge.event) ||
        !sdei_gauge_read(&poll->gauge, &value) || value.is_real)
        return false;
    *position = value.bits;
    return true;
}

/* The change in an int wraps at 32 bits. The true position is the one nearest to the next mark. */
static uint64_t
unwrap(const struct sdei_poll *poll, uint64_t position)
{
    const struct sdei_event *event = sdei_view_unscaled(poll->gauge.event);
    uint64_t mark = atomic_load(&poll->next_mark);

    if (sdei_event_is_instant(event) || !sdei_external_is_int(event) || poll->period > INT32_MAX)
        return position;
    return mark + (uint64_t)(int64_t)(int32_t)(position - mark);
}

/* Returns the position, or 0 if there is none. */
static uint64_t
look(struct sdei_poll *poll)
{
    uint64_t position = 0;
    uint64_t crossed = 0;
    struct sdei_pass pass;
    bool has_position = measure(poll, &position);

    if (!sdei_gate_enter(&poll->reporting, &pass))
        return 0;
    if (has_position) {
        position = unwrap(poll, position);
        crossed = sdei_marks_advance(&poll->next_mark, position, poll->period);
    }
    poll->report(poll, crossed);
    sdei_gate_leave(&pass);
    return position;
}

void
sdei_poll_wait_for_reports(const struct sdei_poll *poll)
{
    sdei_gate_wait_until_alone(&poll->reporting);
}

bool
sdei_poll_look(struct sdei_poll *poll)
{
    struct sdei_pass pass;

    if (!sdei_gate_enter(&poll->gate, &pass))
        return false;
    look(poll);
    sdei_gate_leave(&pass);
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
look_at_all(void)
{
    bool any_is_running = false;

    for (struct sdei_poll *poll = atomic_load(&polls); poll; poll = poll->next)
        any_is_running |= sdei_poll_look(poll);
    return any_is_running;
}

static const struct sdei_poll_work work = {any_needs_thread, look_at_all};

struct sdei_status
sdei_poll_ensure_thread(const struct sdei_poll *poll)
{
    return needs_thread(poll) ? sdei_poll_thread_ensure(&work) : SDEI_OK;
}

static void
hear_of_event(struct sdei_listener *listener, struct sdei_event *event, enum sdei_notice notice)
{
    (void)listener;
    if (notice == SDEI_ADDED && atomic_load(&event->was_polled) && any_needs_thread() &&
        !(sdei_poll_must_not_start_thread && sdei_poll_must_not_start_thread()))
        sdei_report("polling", event->name, sdei_poll_thread_ensure(&work));
}

SDEI_START_OBSERVERS static void
follow_registrations(void)
{
    static struct sdei_listener listener = {.hear = hear_of_event};

    sdei_listener_add(&listener);
}

void
sdei_poll_open(struct sdei_poll *poll, struct sdei_event *event, bool wants_every_tick)
{
    const struct sdei_view *view = sdei_view_of(event);

    if (!poll->is_listed)
        SDEI_PUSH(&polls, poll);
    poll->is_listed = true;
    sdei_gate_open(&poll->reporting);
    atomic_store(&poll->wants_every_tick, wants_every_tick);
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
    struct sdei_status status = sdei_gauge_open(&poll->gauge, atomic_load(&poll->event),
                                                SDEI_CALL_CALLBACKS, prefers_thread);

    if (status.code != SDE_OK)
        return status;
    status = sdei_gauge_reset(&poll->gauge);
    if (status.code != SDE_OK) {
        sdei_gauge_close(&poll->gauge);
        return status;
    }
    measure(poll, &position);
    atomic_store(&poll->next_mark, position + poll->distance);
    atomic_store(&poll->is_prepared, true);
    return SDEI_OK;
}

void
sdei_poll_launch(struct sdei_poll *poll)
{
    sdei_gate_open(&poll->gate);
    sdei_poll_thread_wake();
}

static void
finish(struct sdei_poll *poll, bool takes_last_look)
{
    if (!atomic_exchange(&poll->is_prepared, false))
        return;
    sdei_gate_close(&poll->gate);
    sdei_gate_wait(&poll->gate);
    if (takes_last_look) {
        uint64_t position = look(poll);

        poll->distance = atomic_load(&poll->next_mark) - position;
    }
    sdei_gauge_close(&poll->gauge);
}

void
sdei_poll_stop(struct sdei_poll *poll)
{
    finish(poll, true);
}

void
sdei_poll_abandon(struct sdei_poll *poll)
{
    finish(poll, false);
}

void
sdei_poll_close(struct sdei_poll *poll)
{
    sdei_poll_abandon(poll);
    atomic_store(&poll->event, NULL);
    sdei_poll_thread_wake(); /* so that it ends soon, if this was the last */
}
