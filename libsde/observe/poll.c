#include "observe/poll.h"

#include <pthread.h>
#include <signal.h>
#include <time.h>

#include "base/lock.h"
#include "kinds/counter.h"
#include "kinds/external.h"
#include "kinds/numeric.h"
#include "observe/marks.h"
#include "registry/listener.h"

enum {
    TICK_NANOSECONDS = 1000000,
};

static _Atomic(struct sdei_poll *) polls; /* any thread pushes and reads */
static uint32_t thread_epoch; /* the fork epoch that has the thread, or 0; under the polls' lock */

struct sdei_status
sdei_poll_check_armable(const struct sdei_event *event)
{
    if (!sdei_event_is_live(sdei_view_subject(event)))
        return SDEI_OK;
    if (!sdei_event_is_plain_number(event) || sdei_event_is_real(event))
        return SDEI_INVALID("only integer events can have a threshold");
    return SDEI_OK;
}

static bool
is_counter(const struct sdei_poll *poll)
{
    return sdei_event_source_if(poll->gauge.event, &sdei_counter_kind);
}

/* Returns false if there is nothing to measure. */
static bool
measure(struct sdei_poll *poll, uint64_t *position)
{
    struct sdei_value value;

    if (is_counter(poll) || !sdei_event_is_plain_number(poll->gauge.event) ||
        !sdei_gauge_read(&poll->gauge, &value) || value.is_real)
        return false;
    *position = value.bits;
    return true;
}

/* The change in an int wraps at 32 bits. The true position is the one nearest to the next mark. */
static uint64_t
unwrap(const struct sdei_poll *poll, uint64_t position)
{
    const struct sdei_event *event = poll->gauge.event;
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

    if (measure(poll, &position)) {
        position = unwrap(poll, position);
        crossed = sdei_marks_advance(&poll->next_mark, position, poll->period);
    }
    poll->report(poll, crossed);
    return position;
}

void
sdei_poll_look(struct sdei_poll *poll)
{
    struct sdei_pass pass;

    if (sdei_gate_enter(&poll->gate, &pass)) {
        look(poll);
        sdei_gate_leave(&pass);
    }
}

static bool
has_work(const struct sdei_poll *poll)
{
    return poll->wants_every_tick ||
           (sdei_event_is_live(sdei_view_subject(poll->gauge.event)) && !is_counter(poll));
}

static bool
needs_thread(struct sdei_poll *poll)
{
    struct sdei_pass pass;

    if (!sdei_gate_enter(&poll->gate, &pass))
        return false;

    bool is_needed = has_work(poll);

    sdei_gate_leave(&pass);
    return is_needed;
}

static bool
any_needs_thread(void)
{
    struct sdei_poll *poll = atomic_load(&polls);

    while (poll && !needs_thread(poll))
        poll = poll->next;
    return poll;
}

static bool
should_go_on(void)
{
    sdei_lock(SDEI_LOCK_POLLS);

    bool is_needed = any_needs_thread();

    if (!is_needed)
        thread_epoch = 0;
    sdei_unlock(SDEI_LOCK_POLLS);
    return is_needed;
}

static void *
run_thread(void *unused)
{
    pthread_setname_np(pthread_self(), "sde-poll");
    while (should_go_on()) {
        nanosleep(&(struct timespec){.tv_nsec = TICK_NANOSECONDS}, NULL);
        for (struct sdei_poll *poll = atomic_load(&polls); poll; poll = poll->next)
            sdei_poll_look(poll);
    }
    return unused;
}

/* The thread starts with every signal blocked, so that it takes none of the program's. */
static struct sdei_status
ensure_thread(void)
{
    uint32_t epoch = atomic_load(&sdei_fork_epoch);
    sigset_t all, before;
    pthread_t thread;

    sdei_lock(SDEI_LOCK_POLLS);
    if (thread_epoch != epoch) {
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        if (pthread_create(&thread, NULL, run_thread, NULL) == 0) {
            pthread_detach(thread);
            thread_epoch = epoch;
        }
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }

    bool is_running = thread_epoch == epoch;

    sdei_unlock(SDEI_LOCK_POLLS);
    return is_running ? SDEI_OK : (struct sdei_status){SDE_ENOMEM, "cannot start a thread"};
}

static void
hear_of_event(struct sdei_listener *listener, struct sdei_event *event, enum sdei_notice notice)
{
    (void)listener;
    if (notice == SDEI_ADDED && atomic_load(&event->readers) && any_needs_thread())
        sdei_report("polling", event->name, ensure_thread());
}

static void
enlist(struct sdei_poll *poll)
{
    static struct sdei_listener listener = {.hear = hear_of_event};

    sdei_lock(SDEI_LOCK_POLLS);
    if (!atomic_load(&polls))
        sdei_listener_add(&listener);
    SDEI_PUSH(&polls, poll);
    poll->is_listed = true;
    sdei_unlock(SDEI_LOCK_POLLS);
}

struct sdei_status
sdei_poll_prepare(struct sdei_poll *poll, struct sdei_event *event, bool wants_every_tick)
{
    uint64_t position = 0;

    if (!poll->is_listed)
        enlist(poll);
    sdei_gauge_open(&poll->gauge, event, SDEI_CALL_CALLBACKS);
    poll->wants_every_tick = wants_every_tick;

    struct sdei_status status = sdei_gauge_reset(&poll->gauge);

    if (status.code == SDE_OK && has_work(poll))
        status = ensure_thread();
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
    if (needs_thread(poll)) /* the thread may have found nothing to do, and left */
        sdei_report("polling", NULL, ensure_thread());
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
sdei_polls_resume_in_child(void)
{
    if (any_needs_thread())
        sdei_report("fork", NULL, ensure_thread());
}
