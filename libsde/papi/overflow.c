#include "papi/overflow.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/lock.h"
#include "base/memory.h"
#include "base/settings.h"
#include "kinds/counter.h"
#include "observe/calls.h"
#include "observe/poll.h"
#include "observe/share.h"
#include "papi/caller.h"
#include "papi/interrupt.h"
#include "papi/profile.h"
#include "thread/shards.h"

/* At most one signal and this many calls in each tick of the poll, so that a flood of calls
 * neither piles signals up nor keeps the owner from its own work. */
enum {
    CALLS_PER_SIGNAL = 1000,
};

enum signal_state {
    MAY_SIGNAL,
    SIGNAL_SENT,
    SIGNAL_SERVED,
};

/* Arms are recycled but never freed, so signal handlers and other threads may walk the list.
 * The plain fields belong to the owner, and to whoever stops its set. */
struct arm {
    struct sdei_poll poll; /* for when the event is not a created counter */
    struct arm *next;
    bool is_claimed;        /* guarded by the arms' lock */
    _Atomic uint64_t owner; /* a thread's serial, set once the rest is */
    _Atomic(struct sdei_event *) event;
    _Atomic pid_t owner_id;
    _Atomic bool signals_always;
    _Atomic enum signal_state signal_state;
    struct sdei_share *share;
    unsigned times_armed;
    uint64_t next_period; /* that the next start takes up, or 0 */
    bool is_profile, next_is_profile, has_timer;
    _Atomic bool has_final_sum; /* from a stop, until that reads the event */
    uint64_t final_sum;

    /* libpapi calls the handler when `latest` passes a deadline at most one threshold ahead, and
     * uses it for nothing else. So a number that rises by more fires it exactly when we choose. */
    uint64_t latest, stride;
};

/* What the calls being made on this thread came from. */
struct origin {
    void *address;
    ucontext_t *context;
};

static _Atomic(struct arm *) arms; /* pushed under the arms' lock */
SDEI_TLS bool sdei_overflow_is_in_use;
static SDEI_TLS const struct origin *current_origin;

static struct arm *
find_arm(uint64_t owner, const struct sdei_event *event)
{
    struct arm *arm = atomic_load(&arms);

    while (arm && !(atomic_load(&arm->owner) == owner && atomic_load(&arm->event) == event))
        arm = arm->next;
    return arm;
}

/* This thread's first arm after `previous`, or its very first if that is NULL. */
static struct arm *
next_own_arm(const struct arm *previous)
{
    struct arm *arm = previous ? previous->next : atomic_load(&arms);

    while (arm && atomic_load(&arm->owner) != sdei_thread_serial())
        arm = arm->next;
    return arm;
}

static void
call_handler(void *client, void *address)
{
    struct arm *arm = client;
    const struct origin *outer = current_origin;
    struct origin origin = {address, outer ? outer->context : NULL};
    uint32_t id = atomic_load(&arm->event)->id;

    arm->latest += arm->stride;
    current_origin = &origin;
    if (arm->is_profile)
        sdei_profile_sample(id, (long long)arm->latest, address, origin.context);
    else
        sdei_libpapi_check_overflow(id, (long long)arm->latest);
    current_origin = outer;
}

/* The increment may be in the user's signal handler, on top of a libpapi call that holds its lock.
 * A handler has signals blocked, which is far cheaper to ask than the stack. */
static bool
may_call_from_increment(void)
{
    sigset_t blocked = {0};

    return !sdei_libpapi_locks() || pthread_sigmask(SIG_BLOCK, NULL, &blocked) != 0 ||
           sigisemptyset(&blocked) || !sdei_papi_call_is_interrupted();
}

void *
sdei_overflow_origin(void)
{
    return current_origin ? current_origin->address : NULL;
}

static void pay_in_signal_handler(ucontext_t *context);

static void
signal_owner(struct arm *arm)
{
    if (atomic_load(&arm->owner) != sdei_thread_serial() &&
        atomic_compare_exchange_strong(&arm->signal_state, &(enum signal_state){MAY_SIGNAL},
                                       SIGNAL_SENT))
        sdei_interrupt_send(atomic_load(&arm->owner_id), pay_in_signal_handler);
}

static void
hear_of_debt(void *client)
{
    struct arm *arm = client;

    if (atomic_load(&arm->signals_always))
        signal_owner(arm);
}

/* Signalling at every tick also retries a signal that came at a bad time. */
static void
hear_of_poll(struct sdei_poll *poll, uint64_t crossed)
{
    struct arm *arm = (struct arm *)poll;
    bool is_counter = sdei_event_source_if(poll->gauge.event, &sdei_counter_kind);

    if (crossed > SDEI_MAX_CALLS_PER_POLL) {
        sdei_calls_add(SDEI_CALLS_DROPPED, (int64_t)(crossed - SDEI_MAX_CALLS_PER_POLL));
        crossed = SDEI_MAX_CALLS_PER_POLL;
    }
    if (atomic_load(&arm->owner) != sdei_thread_serial())
        atomic_compare_exchange_strong(&arm->signal_state, &(enum signal_state){SIGNAL_SERVED},
                                       MAY_SIGNAL);
    sdei_share_owe(arm->share, crossed);
    if (is_counter && !poll->wants_every_tick)
        return;
    if (is_counter)
        sdei_share_collect(arm->share);
    if (sdei_share_owed(arm->share))
        signal_owner(arm);
}

static uint64_t
pay_running_arms(uint64_t most_each)
{
    uint64_t calls = 0;

    for (struct arm *arm = next_own_arm(NULL); arm; arm = next_own_arm(arm))
        if (sdei_share_is_running(arm->share))
            calls += sdei_share_pay(arm->share, most_each);
    return calls;
}

static void
pay_in_signal_handler(ucontext_t *context)
{
    if (!current_origin && !sdei_is_busy() && !sdei_papi_call_is_interrupted()) {
        current_origin = &(struct origin){.context = context};
        pay_running_arms(CALLS_PER_SIGNAL);
        current_origin = NULL;
    }
    for (struct arm *arm = next_own_arm(NULL); arm; arm = next_own_arm(arm))
        atomic_store(&arm->signal_state, SIGNAL_SERVED);
}

uint64_t
sdei_overflow_pay_owed(void)
{
    if (!sdei_overflow_is_in_use || sdei_is_busy())
        return 0;
    for (struct arm *arm = next_own_arm(NULL); arm; arm = next_own_arm(arm)) {
        sdei_share_collect(arm->share);
        sdei_poll_look(&arm->poll);
    }
    return pay_running_arms(UINT64_MAX);
}

static void
release_claim(struct arm *arm)
{
    sdei_lock(SDEI_LOCK_ARMS);
    arm->is_claimed = false;
    sdei_unlock(SDEI_LOCK_ARMS);
}

static void
close_arm(struct arm *arm)
{
    if (!atomic_exchange(&arm->owner, 0))
        return;
    sdei_poll_abandon(&arm->poll);
    sdei_share_close(arm->share);
    release_claim(arm);
}

static struct arm *
claim_arm(void)
{
    sdei_lock(SDEI_LOCK_ARMS);

    struct arm *arm = atomic_load(&arms);

    while (arm && arm->is_claimed)
        arm = arm->next;
    if (!arm && (arm = sdei_keep(sizeof *arm))) {
        arm->poll.report = hear_of_poll;
        SDEI_PUSH(&arms, arm);
    }
    if (arm)
        arm->is_claimed = true;
    sdei_unlock(SDEI_LOCK_ARMS);
    return arm;
}

static struct arm *
open_arm(struct sdei_event *event)
{
    static const struct sdei_share_ops ops = {call_handler, may_call_from_increment, hear_of_debt};
    struct arm *arm = claim_arm();

    if (!arm)
        return NULL;
    if (sdei_share_open(event, &ops, arm, &arm->share).code != SDE_OK) {
        release_claim(arm);
        return NULL;
    }
    arm->times_armed = 0;
    arm->latest = arm->stride = 0;
    arm->has_timer = false;
    atomic_store(&arm->has_final_sum, false);
    atomic_store(&arm->event, event);
    atomic_store(&arm->owner_id, gettid());
    atomic_store(&arm->owner, sdei_thread_serial());
    sdei_overflow_is_in_use = true;
    return arm;
}

/* Only a stopped set is disarmed, so if the one arming is in use, this is another thread's set. */
static int
disarm(struct arm *arm)
{
    bool had_timer = arm->has_timer;

    if (arm->times_armed == 1 && sdei_share_is_running(arm->share))
        return SDE_OK;
    arm->has_timer = false;
    if (--arm->times_armed == 0)
        close_arm(arm);
    return had_timer;
}

int
sdei_overflow_arm(struct sdei_event *event, int threshold, bool is_profile)
{
    struct arm *arm = find_arm(sdei_thread_serial(), event);
    struct sdei_status status = sdei_poll_check_armable(event);

    if (threshold == 0)
        return arm ? disarm(arm) : SDE_OK;
    if (threshold < 0)
        status = SDEI_INVALID("the threshold is negative");
    if (status.code == SDE_OK && !arm && !(arm = open_arm(event)))
        status = SDEI_NO_MEMORY;
    if (status.code != SDE_OK)
        return sdei_report("PAPI_overflow", event->name, status);

    uint64_t period = (uint64_t)threshold;
    bool needs_timer = is_profile && sdei_profile_needs_timer();

    arm->next_period = period; /* not yet, as another set may be running with the old one */
    arm->stride = period >= arm->stride ? period + 1 : arm->stride;
    arm->times_armed++;
    arm->next_is_profile = is_profile;
    arm->has_timer |= needs_timer;
    atomic_store(&arm->signals_always, sdei_setting_is_on("SDE_OVERFLOW_SIGNAL"));
    return needs_timer;
}

bool
sdei_overflow_has_timer(void)
{
    struct arm *arm = sdei_overflow_is_in_use ? next_own_arm(NULL) : NULL;

    while (arm && !arm->has_timer)
        arm = next_own_arm(arm);
    return arm;
}

void
sdei_overflow_start(struct sdei_slot *slot)
{
    struct sdei_event *event = slot->gauge.event;
    struct arm *arm = find_arm(sdei_thread_serial(), event);

    if (!arm)
        return;
    sdei_poll_abandon(&arm->poll); /* in case we missed the stop */
    if (arm->next_period) {
        sdei_share_pause(arm->share);
        sdei_share_set_period(arm->share, arm->next_period);
        arm->poll.period = arm->poll.distance = arm->next_period;
        arm->is_profile = arm->next_is_profile;
        arm->next_period = 0;
    }
    atomic_store(&arm->has_final_sum, false);
    atomic_store(&arm->signal_state, MAY_SIGNAL);
    if (arm->is_profile)
        sdei_profile_silence_timer();
    sdei_gauge_reset_at(&slot->gauge, sdei_share_resume(arm->share));
    if (sdei_report("PAPI_start", event->name,
                    sdei_poll_prepare(&arm->poll, event, atomic_load(&arm->signals_always))) ==
        SDE_OK)
        sdei_poll_launch(&arm->poll);
}

void
sdei_overflow_stop(uint64_t starter)
{
    sdei_busy_begin();
    for (struct arm *arm = atomic_load(&arms); arm && starter; arm = arm->next) {
        if (atomic_load(&arm->owner) != starter || !sdei_share_is_running(arm->share))
            continue;
        sdei_poll_stop(&arm->poll);
        arm->final_sum = sdei_share_pause(arm->share);
        atomic_store(&arm->has_final_sum, true);
    }
    sdei_busy_end();
    for (struct arm *arm = next_own_arm(NULL); arm; arm = next_own_arm(arm))
        if (starter == sdei_thread_serial() && atomic_load(&arm->has_final_sum) &&
            !sdei_libpapi_locks())
            sdei_share_pay(arm->share, UINT64_MAX);
}

bool
sdei_overflow_final_value(struct sdei_slot *slot, struct sdei_value *value)
{
    uint64_t starter = atomic_load(&slot->starter);
    struct arm *arm = starter ? find_arm(starter, slot->gauge.event) : NULL;

    /* It is negative if a handler has since moved the zero past the pause, by an accum or reset. */
    return arm && atomic_exchange(&arm->has_final_sum, false) &&
           sdei_gauge_read_at(&slot->gauge, arm->final_sum, value) && value->integer >= 0;
}

void
sdei_overflow_disarm_all(void)
{
    for (struct arm *arm = atomic_load(&arms); arm; arm = arm->next)
        close_arm(arm);
}

static void
disarm_exiting_thread(void)
{
    for (struct arm *arm = next_own_arm(NULL); arm; arm = next_own_arm(arm))
        close_arm(arm);
}

static void
disarm_lost_threads(void)
{
    for (struct arm *arm = atomic_load(&arms); arm; arm = arm->next) {
        if (atomic_load(&arm->owner) != sdei_thread_serial())
            close_arm(arm);
        atomic_store(&arm->owner_id, gettid());
        atomic_store(&arm->signal_state, MAY_SIGNAL);
    }
    sdei_polls_resume_in_child();
}

SDEI_START_FRONTS static void
follow_threads(void)
{
    sdei_thread_on_exit(disarm_exiting_thread);
    pthread_atfork(NULL, NULL, disarm_lost_threads);
}
