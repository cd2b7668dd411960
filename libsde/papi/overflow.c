/* Works out which armings belong to the event set that is starting, since libpapi never says.
 *
 * A PAPI_start reaches us in up to three phases:
 * 1. ANNOUNCING. libpapi remembers which set each thread last worked on, or "touched". If that was
 *    another set, it repeats this set's thresholds to sdei_overflow_arm().
 * 2. RESETTING. It resets each event. We hash their ids into the set's signature.
 * 3. ASKING. If the set has any threshold, it asks about each event, and we start that event's arm.
 *
 * A start that announces nothing is of the set that the thread last started, or of one whose events
 * it has just changed. Arming a set does not touch it. So if an arming or a change of events leaves
 * any doubt about the next start, we touch a scratch set, so that libpapi announces it.
 */
#include "papi/overflow.h"

#include "base/settings.h"
#include "base/table.h"
#include "papi/delivery.h"
#include "papi/dispatcher.h"
#include "papi/interrupted.h"
#include "papi/scope.h"
#include "papi/scratch.h"

enum phase {
    ASKING, /* also the phase before the first start, and between starts */
    ANNOUNCING,
    RESETTING,
};

/* If the arm's threshold has stopped, moves its progress back into the arming that it was loaded
 * from. Only the owner may call. */
static void
save_progress(struct sdei_arm *arm)
{
    if (!arm->is_loaded || sdei_threshold_is_running(arm->threshold))
        return;

    const void *set = atomic_exchange(&arm->stopped_set, NULL);

    arm->is_loaded = false;
    arm->armings.last_used->progress = sdei_thread_threshold_unload(arm->threshold);
    arm->armings.last_used->polled_distance = arm->poll.distance;
    if (set)
        sdei_armings_note_set(&arm->armings, set);
}

/* libpapi disarms only stopped sets. So if this thread's one armed set is running, the call must be
 * about another thread's set, and is ignored. */
static void
disarm(struct sdei_arm *arm)
{
    if (arm->armings.sets == 1 && arm->is_loaded)
        return;
    sdei_armings_disarm_one(&arm->armings, arm->is_loaded);
    if (arm->armings.sets == 0)
        sdei_arm_close(arm);
}

/* Whether the program is asking for a threshold. Otherwise libpapi is only repeating one, as it
 * does when it starts a set, or adds or removes an event. */
static bool
is_explicit(enum sdei_papi_call call)
{
    return call == SDEI_PAPI_OVERFLOW || call == SDEI_PAPI_PROFILE || call == SDEI_PAPI_UNKNOWN;
}

/* A threshold that libpapi is only repeating has an arming already, unless it was another thread
 * that armed the set. */
static struct sdei_status
add_arming(struct sdei_arm *arm, uint64_t period, enum sdei_papi_call call)
{
    struct sdei_arming *known =
        is_explicit(call) ? NULL : sdei_armings_latest(&arm->armings, period);

    if (!known && !sdei_armings_add(&arm->armings, period, call == SDEI_PAPI_PROFILE)) {
        if (arm->armings.sets == 0)
            sdei_arm_close(arm);
        return SDEI_NO_MEMORY;
    }
    if (call == SDEI_PAPI_START)
        arm->announced_period = period;
    else if (known) /* the set's events have changed */
        known->signature = 0;
    return SDEI_OK;
}

/* Whether the next start could be of any of several sets with different thresholds. It could if
 * some event has had several armings, or if an arm on another event has already run. Arming several
 * events before any has run does not count: that is how a thread usually prepares its first set. */
static bool
is_next_start_in_doubt(const struct sdei_event *event)
{
    FOR_EACH_ARM(arm, sdei_thread_serial())
        if (arm->armings.were_several || (arm->last_start && atomic_load(&arm->event) != event))
            return true;
    return false;
}

/* These steps run the host's code, which may call back into libsde. So they come last, when the arm
 * is in a consistent state. */
static void
prepare_delivery(struct sdei_arm *arm, bool is_profile)
{
    const struct sdei_event *event = atomic_load(&arm->event);

    sdei_interrupted_prepare();
    atomic_store(&arm->poll.wants_every_tick, sdei_setting_is_on("SDE_OVERFLOW_SIGNAL"));
    if (is_profile || !sdei_poll_is_of_counter(&arm->poll))
        sdei_dispatcher_find(is_profile);
    sdei_report("PAPI_overflow", event->name, sdei_poll_ensure_thread(&arm->poll));
}

struct sdei_status
sdei_overflow_arm(struct sdei_event *event, int threshold, enum sdei_papi_call call)
{
    struct sdei_arm *arm = sdei_arm_find(sdei_thread_serial(), event);
    struct sdei_status status = threshold < 0 ? SDEI_INVALID("the threshold is negative") : SDEI_OK;
    /* If several threads arm events, the set being disarmed may be another thread's. We may then
     * forget an arming of our own by mistake, and need the next start to announce it again. */
    bool is_in_doubt =
        arm && (arm->armings.were_several || (threshold == 0 && sdei_owner_count() > 1));

    /* Only a new threshold is validated. One that libpapi repeats must not fail because its
     * placeholder has since been registered as a floating-point event. */
    if (threshold > 0 && is_explicit(call))
        status = sdei_poll_validate_event(event);
    if (status.code != SDE_OK || (threshold == 0 && !arm))
        return status;
    if (!arm && !(arm = sdei_arm_open(event, &sdei_delivery_ops, sdei_delivery_after_poll)))
        return SDEI_NO_MEMORY;
    sdei_busy_begin();
    save_progress(arm);
    if (threshold == 0)
        disarm(arm);
    else
        status = add_arming(arm, (uint64_t)threshold, call);
    sdei_busy_end();
    if (call == SDEI_PAPI_START) {
        sdei_owner->start.phase = ANNOUNCING;
    } else {
        /* The next start can no longer be taken for a repeat of the last, unless an armed set is
         * still running. Its stop will touch it, so a start that announces nothing is of that
         * set. */
        if (!sdei_has_running_arm(false) && !sdei_has_running_arm(true))
            sdei_owner->start.last_signature = 0;
        if (is_in_doubt || is_next_start_in_doubt(event))
            sdei_scratch_touch();
    }
    if (threshold > 0 && status.code == SDE_OK)
        prepare_delivery(arm, call == SDEI_PAPI_PROFILE);
    return status;
}

void
sdei_overflow_note_reset(const struct sdei_entry *entry)
{
    struct sdei_start *start = &sdei_owner->start;

    /* Is this the first reset of a new start? The phase alone cannot tell, since a set with no
     * threshold never gets beyond RESETTING. But that set's start is over if its last entry is
     * being reset again, or has been stopped. */
    if (start->phase != RESETTING || entry == start->last_entry ||
        atomic_load(&start->last_entry->starter) != sdei_thread_serial()) {
        start->is_announced = start->phase == ANNOUNCING;
        start->signature = 0;
        start->phase = RESETTING;
    }
    start->last_entry = entry;
    start->signature =
        sdei_hash((uint32_t[]){start->signature, entry->cursor.event->id}, 2 * sizeof(uint32_t));
}

/* Returns NULL if the event has no threshold in the set that is starting. */
static struct sdei_arming *
arming_to_start(struct sdei_arm *arm, const struct sdei_start *start)
{
    uint64_t period = arm->announced_period;

    arm->announced_period = 0;
    if (start->is_announced)
        return period ? sdei_armings_find(&arm->armings, period, start->signature) : NULL;
    if (start->is_repeat)
        return arm->last_start == start->number - 1 ? arm->armings.last_used : NULL;
    return sdei_armings_find(&arm->armings, 0, start->signature);
}

static void
pause_arm(struct sdei_arm *arm)
{
    sdei_poll_stop(&arm->poll, true);
    arm->final_sum = sdei_thread_threshold_set_running(arm->threshold, false);
}

void
sdei_overflow_start(struct sdei_entry *entry)
{
    struct sdei_start *start = &sdei_owner->start;
    struct sdei_event *event = entry->cursor.event;
    struct sdei_arm *arm = sdei_arm_find(sdei_thread_serial(), event);

    if (start->phase != ASKING) {
        start->phase = ASKING;
        start->number++;
        start->is_repeat = start->signature == start->last_signature;
        start->last_signature = start->signature;
    }
    if (!arm)
        return;
    if (sdei_threshold_is_running(arm->threshold)) /* we missed the stop */
        pause_arm(arm);
    save_progress(arm);

    struct sdei_arming *arming = arming_to_start(arm, start);

    if (!arming)
        return;
    sdei_armings_use(&arm->armings, arming, start->signature);
    sdei_thread_threshold_load(arm->threshold, arming->progress);
    arming->progress.owed = 0;
    arm->poll.period = arming->progress.period;
    arm->poll.distance = arming->polled_distance;
    arm->is_profile = arming->is_profile;
    arm->is_loaded = true;
    arm->last_start = start->number;
    atomic_store(&arm->has_final_sum, false);
    sdei_cursor_reset_at(&entry->cursor, sdei_thread_threshold_set_running(arm->threshold, true));
    if (sdei_report("PAPI_start", event->name,
                    sdei_poll_prepare(&arm->poll, sdei_scope_prefers_thread())) == SDE_OK)
        sdei_poll_launch(&arm->poll);
}

void
sdei_overflow_stop(uint64_t starter, const void *set)
{
    bool is_own = starter == sdei_thread_serial();

    if (!starter)
        return;
    sdei_busy_begin();
    FOR_EACH_ARM(arm, starter) {
        if (!sdei_threshold_is_running(arm->threshold))
            continue;
        atomic_store(&arm->stopped_set, set);
        pause_arm(arm);
        atomic_store(&arm->has_final_sum, true);
        if (!is_own)
            sdei_delivery_wait_for_call(arm);
    }
    sdei_busy_end();
    if (!is_own)
        return;
    FOR_EACH_ARM(arm, starter)
        if (arm->is_loaded && atomic_load(&arm->has_final_sum) && !sdei_libpapi_locks())
            sdei_delivery_make_owed(arm, SDEI_PAUSED, UINT64_MAX);
    sdei_busy_begin();
    FOR_EACH_ARM(arm, starter) {
        /* A handler may have restarted the set just now, but the PAPI_stop that we are inside will
         * still stop it. */
        if (sdei_threshold_is_running(arm->threshold))
            pause_arm(arm);
        save_progress(arm);
    }
    sdei_busy_end();
}

bool
sdei_overflow_final_value(struct sdei_entry *entry, struct sdei_value *value)
{
    uint64_t starter = atomic_load(&entry->starter);
    struct sdei_arm *arm = starter ? sdei_arm_find(starter, entry->cursor.event) : NULL;

    /* The value is negative if a handler has called PAPI_accum or PAPI_reset since the pause, and
     * so moved the baseline beyond `final_sum`. */
    return arm && atomic_exchange(&arm->has_final_sum, false) &&
           sdei_poll_is_of_counter(&arm->poll) &&
           sdei_cursor_read_at(&entry->cursor, arm->final_sum, value) && value->integer >= 0;
}

/* A callback may register an event while libpapi is reading it, perhaps under libpapi's lock. The
 * polling thread must not be started there, since tools wrap pthread_create and call PAPI inside
 * it. We are busy throughout such a read, which is how this recognises one. */
static bool
may_hold_libpapis_lock(void)
{
    return sdei_is_busy() && sdei_libpapi_locks();
}

SDEI_START_FRONTS static void
restrain_poll_thread(void)
{
    sdei_poll_must_not_start_thread = may_hold_libpapis_lock;
}
