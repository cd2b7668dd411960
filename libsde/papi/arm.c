#include "papi/arm.h"

#include "base/hooks.h"
#include "base/memory.h"
#include "base/thread_id.h"
#include "papi/scope.h"

_Atomic(struct sdei_arm *) sdei_arms;
static struct sdei_pool closed_arms;

struct sdei_arm *
sdei_arm_find(uint64_t owner, const struct sdei_event *event)
{
    FOR_EACH_ARM(arm, owner)
        if (atomic_load(&arm->event) == event)
            return arm;
    return NULL;
}

struct sdei_arm *
sdei_arm_open(struct sdei_event *event, const struct sdei_handler_ops *ops,
              void (*after_check)(struct sdei_poll *poll))
{
    if (!sdei_owner_begin())
        return NULL;

    struct sdei_arm *arm = (struct sdei_arm *)sdei_pool_take(&closed_arms);

    if (!arm && (arm = sdei_alloc_forever(sizeof *arm))) {
        arm->poll.after_check = after_check;
        SDEI_PUSH(&sdei_arms, arm);
    }
    if (!arm)
        return NULL;

    struct sdei_thread_threshold *threshold = sdei_thread_threshold_open(
        sdei_view_unscaled(event), sdei_scope_wants_thread(event), ops, arm);

    if (!threshold) {
        sdei_pool_put(&closed_arms, &arm->link);
        return NULL;
    }
    arm->threshold = threshold;
    arm->announced_period = arm->last_start = 0;
    arm->is_loaded = arm->is_profile = false;
    sdei_poll_open(&arm->poll, event, &threshold->handler);
    atomic_store(&arm->has_final_sum, false);
    atomic_store(&arm->visits, 0);
    atomic_store(&arm->signal_state, SDEI_MAY_SIGNAL);
    atomic_store(&arm->event, event);
    atomic_store(&arm->owner_id, sdei_thread_id());
    atomic_store(&arm->owner, sdei_thread_serial());
    return arm;
}

void
sdei_arm_close(struct sdei_arm *arm)
{
    if (!atomic_exchange(&arm->owner, 0))
        return;
    sdei_poll_close(&arm->poll);
    sdei_thread_threshold_close(arm->threshold);
    sdei_armings_clear(&arm->armings);
    sdei_pool_put(&closed_arms, &arm->link);
}

void
sdei_arms_close_all(void)
{
    SDEI_FOR_EACH(struct sdei_arm, arm, &sdei_arms)
        sdei_arm_close(arm);
}

static void
disarm_exiting_thread(void)
{
    if (!sdei_owner)
        return;
    FOR_EACH_ARM(arm, sdei_thread_serial())
        sdei_arm_close(arm);
    sdei_owner_end();
}

static void
disarm_lost_threads(void)
{
    SDEI_FOR_EACH(struct sdei_arm, arm, &sdei_arms) {
        if (atomic_load(&arm->owner) != sdei_thread_serial())
            sdei_arm_close(arm);
        atomic_store(&arm->owner_id, sdei_thread_id());
        atomic_store(&arm->signal_state, SDEI_MAY_SIGNAL);
    }
}

SDEI_HOOK(SDEI_START_FRONTS, SDEI_AT_THREAD_EXIT, disarm_exiting_thread)
SDEI_HOOK(SDEI_START_FRONTS, SDEI_IN_FORK_CHILD, disarm_lost_threads)
