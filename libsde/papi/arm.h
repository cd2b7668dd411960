/* An arm is all that one thread has set up for PAPI's thresholds on one event. overflow.c opens and
 * starts arms, and delivery.c makes their calls. */
#pragma once

#include <sys/types.h>

#include "papi/armings.h"
#include "papi/owner.h"
#include "threshold/poll.h"

/* Limits an arm to one signal in each tick of the polling thread. The sender sets SENT, the owner's
 * signal handler sets SERVED, and the polling thread's next check sets MAY_SIGNAL again. */
enum sdei_signal_state {
    SDEI_MAY_SIGNAL,
    SDEI_SIGNAL_SENT,
    SDEI_SIGNAL_SERVED,
};

/* Arms are recycled but never freed, so signal handlers and other threads may walk the list. No
 * lock protects the fields that are not atomic: only the owner uses them, or a thread that stops
 * its set or closes the arm. */
struct sdei_arm {
    struct sdei_link link;
    struct sdei_arm *next;
    _Atomic uint64_t owner; /* a thread's serial, set once the rest is; 0 when closed */
    _Atomic(struct sdei_event *) event;
    _Atomic pid_t owner_id; /* the owner's kernel thread id, to which signals go */
    _Atomic enum sdei_signal_state signal_state;

    struct sdei_armings armings;
    uint64_t announced_period; /* the threshold that the start under way has announced, or 0 */
    uint32_t last_start;       /* the owner's `start.number` when this arm last ran, or 0 */

    /* A start loads `armings.last_used` into these. It stays loaded until the owner calls
     * save_progress() in overflow.c, after the stop. */
    struct sdei_thread_threshold *threshold;
    struct sdei_poll poll; /* for when the event is not a created counter */
    bool is_loaded, is_profile;

    /* The thread that stops the set writes these. `final_sum` is the counter's sum when the
     * threshold was paused. The flag publishes it, and is cleared when the stop reads the event. */
    _Atomic bool has_final_sum;
    uint64_t final_sum;
    _Atomic(const void *) stopped_set; /* the address of the set's first value */

    /* A visit is a read or a stop of the owner's set by another thread. That thread adds 1 for each
     * stop, but for a read only if this is 0. The owner reads it before a call: see delivery.c. */
    _Atomic uint32_t visits;
};

extern _Atomic(struct sdei_arm *) sdei_arms; /* any thread pushes and reads */

/* Opens one for the calling thread, whose threshold and poll call these functions. Both return NULL
 * if there is no such arm, or no memory for one. */
struct sdei_arm *sdei_arm_open(struct sdei_event *event, const struct sdei_handler_ops *ops,
                               void (*after_check)(struct sdei_poll *poll));
struct sdei_arm *sdei_arm_find(uint64_t owner, const struct sdei_event *event);

void sdei_arm_close(struct sdei_arm *arm);
void sdei_arms_close_all(void);

/* The first arm that belongs to `owner`, searching from `arm` onwards, or NULL. */
static inline struct sdei_arm *
sdei_arm_owned_from(struct sdei_arm *arm, uint64_t owner)
{
    while (arm && atomic_load(&arm->owner) != owner)
        arm = arm->next;
    return arm;
}

#define FOR_EACH_ARM(arm, owner)                                                                   \
    for (struct sdei_arm * (arm) = sdei_arm_owned_from(atomic_load(&sdei_arms), owner); (arm);     \
         (arm) = sdei_arm_owned_from((arm)->next, owner))

/* Whether this thread's running set has a threshold from PAPI_profil, if `is_profile`, or from
 * PAPI_overflow, if not. */
static inline bool
sdei_has_running_arm(bool is_profile)
{
    FOR_EACH_ARM(arm, sdei_thread_serial())
        if (arm->is_profile == is_profile && sdei_threshold_is_running(arm->threshold))
            return true;
    return false;
}
