#include "papi/delivery.h"

#include <limits.h>
#include <pthread.h>
#include <signal.h>

#include "papi/dispatcher.h"
#include "papi/interrupt.h"
#include "papi/interrupted.h"
#include "papi/libpapi.h"

enum {
    /* At most one signal and this many calls in each tick of the poll, so that a flood of calls
     * neither piles signals up nor keeps the owner from its own work. */
    CALLS_PER_SIGNAL = 1000,
};

/* The increment or signal that led to the calls which this thread is making. */
struct sdei_call_site {
    void *address;       /* of the increment that crossed, or NULL */
    ucontext_t *context; /* of the code that our signal interrupted, or NULL */
    bool may_hold_lock;  /* that code may be inside libpapi, and hold its lock */
};

/* Returns a made-up counter value that makes libpapi call the handler. libpapi does so when the
 * value passes a deadline of its own, which is at most one threshold above the last such value, and
 * uses the value for nothing else. So one that rises by more than the threshold always fires. */
static long long
next_latest(const struct sdei_arm *arm)
{
    static _Atomic uint64_t latest;
    uint64_t stride = arm->poll.period + 1;

    return (long long)(atomic_fetch_add(&latest, stride) + stride);
}

/* Which thread has ever read, for libpapi, an event that runs the host's code: its serial, 0 for
 * none, or SEVERAL_THREADS. Such a thread may block while it holds libpapi's lock. Any thread
 * updates and reads this. */
static _Atomic uint64_t blocking_reader;
#define SEVERAL_THREADS UINT64_MAX

static bool
has_other_blocking_reader(void)
{
    uint64_t reader = atomic_load(&blocking_reader);

    return reader && reader != sdei_thread_serial();
}

void
sdei_delivery_before_read(const struct sdei_event *event)
{
    uint64_t reader = atomic_load(&blocking_reader), self = sdei_thread_serial();

    if (!sdei_event_kind(sdei_view_subject(event))->never_blocks && reader != self &&
        reader != SEVERAL_THREADS &&
        (reader || !atomic_compare_exchange_strong(&blocking_reader, &reader, self)))
        atomic_store(&blocking_reader, SEVERAL_THREADS);
}

/* Whether to make the call through the dispatcher. A profile always needs it. A handler gains only
 * a better address from it, that at which our signal stopped the thread, and must do without:
 * - if this thread may already hold libpapi's lock, which the dispatcher takes;
 * - if other threads read the set, since they could see the made-up value that we put there;
 * - if the set is also profiled, since the dispatcher then feeds only the profile;
 * - if another thread may hold libpapi's lock while its callback waits for a lock of this
 *   thread's. */
static bool
should_dispatch(const struct sdei_arm *arm, const struct sdei_call_site *site, uint32_t visits)
{
    if (arm->is_profile || !sdei_dispatcher_is_found())
        return sdei_dispatcher_is_found();
    return site->context && !site->address && !site->may_hold_lock && !visits &&
           !sdei_has_running_arm(true) && !(has_other_blocking_reader() && sdei_libpapi_locks());
}

static bool
call_handler(void *client, uint64_t phase, void *address)
{
    struct sdei_arm *arm = client;
    struct sdei_owner *owner = sdei_owner;
    const struct sdei_call_site *outer = owner->call_site;
    struct sdei_call_site site = {address, outer ? outer->context : NULL,
                                  outer && outer->may_hold_lock};
    struct sdei_dispatch dispatch = {.id = atomic_load(&arm->event)->id,
                                     .latest = next_latest(arm),
                                     .address = address,
                                     .context = site.context,
                                     .visits = &arm->visits,
                                     .visits_before = atomic_load(&arm->visits)};
    bool is_made = true;

    /* Another thread's stop changes the phase, and then adds to `visits`. If `visits_before`
     * already includes that stop, the dispatcher would not notice it, but the phase shows it. */
    if (atomic_load(&arm->threshold->handler.phase) != phase)
        return false;
    owner->call_site = &site;
    /* If other threads read a profiled set, the dispatcher must fire without a made-up value.
     * Passing LLONG_MAX first makes libpapi's next deadline wrap to below any real value. That also
     * calls the set's handler, but a set that is only profiled has one that does nothing. */
    if (arm->is_profile && dispatch.visits_before && !sdei_has_running_arm(false)) {
        sdei_libpapi_check_overflow(dispatch.id, LLONG_MAX);
        dispatch.latest = 0;
    }
    if (should_dispatch(arm, &site, dispatch.visits_before))
        is_made = sdei_dispatcher_run(&dispatch);
    else
        sdei_libpapi_check_overflow(dispatch.id, dispatch.latest);
    owner->call_site = outer;
    return is_made;
}

/* The increment may be in a signal handler of the user's, which has interrupted libpapi while it
 * holds its lock. An overflow handler that called PAPI there would hang. A signal handler has
 * signals blocked, and looking at the mask is far cheaper than unwinding the stack. */
static bool
may_call_from_increment(void)
{
    sigset_t blocked = {0};

    return !sdei_libpapi_locks() || pthread_sigmask(SIG_BLOCK, NULL, &blocked) != 0 ||
           sigisemptyset(&blocked) || sdei_papi_interrupted(NULL) != SDEI_IN_LOCKING_CALL;
}

void *
sdei_delivery_address(void)
{
    return sdei_owner && sdei_owner->call_site ? sdei_owner->call_site->address : NULL;
}

/* Makes only the calls that are owed on entry. Otherwise other threads could keep adding more, and
 * this might never return. */
uint64_t
sdei_delivery_make_owed(struct sdei_arm *arm, uint64_t phase, uint64_t most)
{
    uint64_t owed = atomic_load(&arm->threshold->handler.owed);

    return sdei_handler_deliver_owed(&arm->threshold->handler, phase, owed < most ? owed : most,
                                     NULL);
}

static uint64_t
deliver_running(uint64_t most_each)
{
    uint64_t calls = 0;

    FOR_EACH_ARM(arm, sdei_thread_serial())
        calls += sdei_delivery_make_owed(arm, SDEI_RUNNING, most_each);
    return calls;
}

/* Makes no call if the signal has interrupted another call, a busy part of libsde, or a place in
 * libpapi where the call could hang. The calls then stay owed, and a later signal tries again. */
static void
deliver_in_signal_handler(ucontext_t *context)
{
    struct sdei_owner *owner = sdei_owner;

    if (!owner) /* the thread is exiting */
        return;

    enum sdei_interrupted place =
        owner->call_site || sdei_is_busy() ? SDEI_IN_LOCKING_CALL : sdei_papi_interrupted(context);
    bool may_hold_lock = place != SDEI_OUTSIDE_LIBPAPI && sdei_libpapi_locks();

    if (place != SDEI_IN_LOCKING_CALL &&
        !(place == SDEI_IN_OTHER_CALL && may_hold_lock && sdei_has_running_arm(true))) {
        owner->call_site =
            &(struct sdei_call_site){.context = context, .may_hold_lock = may_hold_lock};
        deliver_running(CALLS_PER_SIGNAL);
        owner->call_site = NULL;
    }
    FOR_EACH_ARM(arm, sdei_thread_serial())
        atomic_store(&arm->signal_state, SDEI_SIGNAL_SERVED);
}

static void
signal_owner(struct sdei_arm *arm)
{
    if (atomic_load(&arm->owner) != sdei_thread_serial() &&
        atomic_compare_exchange_strong(
            &arm->signal_state, &(enum sdei_signal_state){SDEI_MAY_SIGNAL}, SDEI_SIGNAL_SENT))
        sdei_interrupt_send(atomic_load(&arm->owner_id), deliver_in_signal_handler);
}

static void
on_owed(struct sdei_handler *handler)
{
    struct sdei_arm *arm = atomic_load(&handler->client);

    /* This makes the owner's next increment deliver the calls. */
    sdei_cell_clear_limit(((struct sdei_thread_threshold *)handler)->cell);
    if (atomic_load(&arm->poll.wants_every_tick) &&
        atomic_load(&handler->owner) != sdei_thread_serial())
        signal_owner(arm);
}

const struct sdei_handler_ops sdei_delivery_ops = {call_handler, on_owed, may_call_from_increment};

/* Signals the owner after every check that finds calls owed, even with no new crossing. That
 * retries a signal which came when no call could be made. */
void
sdei_delivery_after_poll(struct sdei_poll *poll)
{
    struct sdei_arm *arm = SDEI_CONTAINER_OF(poll, struct sdei_arm, poll);
    bool is_counter = sdei_poll_is_of_counter(poll);

    if (atomic_load(&arm->owner) != sdei_thread_serial())
        atomic_compare_exchange_strong(
            &arm->signal_state, &(enum sdei_signal_state){SDEI_SIGNAL_SERVED}, SDEI_MAY_SIGNAL);
    if (is_counter && !atomic_load(&poll->wants_every_tick))
        return;
    if (is_counter)
        sdei_thread_threshold_collect(arm->threshold);
    if (atomic_load(&arm->threshold->handler.owed))
        signal_owner(arm);
}

uint64_t
sdei_delivery_drain(void)
{
    if (!sdei_owner || sdei_is_busy())
        return 0;
    FOR_EACH_ARM(arm, sdei_thread_serial()) {
        sdei_thread_threshold_collect(arm->threshold);
        sdei_poll_check(&arm->poll);
        /* The polling thread may have found crossings that it has not reported yet. */
        sdei_guard_wait_until_alone(&arm->poll.reporting);
    }
    return deliver_running(UINT64_MAX);
}

/* The owner sets its handler's `caller`, and then reads `visits`. This adds to `visits`, and then
 * reads `caller`. So either the owner sees the visit, or we see its call and wait. The wait has a
 * time limit, since that call may need a lock that this thread holds. */
void
sdei_delivery_wait_for_call(struct sdei_arm *arm)
{
    atomic_fetch_add(&arm->visits, 1);
    for (unsigned attempt = 0;
         attempt < SDEI_BRIEF_WAIT && atomic_load(&arm->threshold->handler.caller); attempt++)
        sdei_back_off(attempt);
}

void
sdei_delivery_before_visit(uint64_t starter)
{
    FOR_EACH_ARM(arm, starter)
        if (!atomic_load(&arm->visits))
            sdei_delivery_wait_for_call(arm);
}
