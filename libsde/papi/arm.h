/* An arm is all that one thread has set up for PAPI's thresholds on one event. overflow.c makes and
 * starts arms, and delivery.c makes their calls. */
#pragma once

#include <sys/types.h>

#include "papi/armings.h"
#include "threshold/poll.h"

enum sdei_signal_state {
    SDEI_MAY_SIGNAL,
    SDEI_SIGNAL_SENT,
    SDEI_SIGNAL_SERVED,
};

/* Arms are recycled but never freed, so signal handlers and other threads may walk the list.
 * The plain fields belong to the owner, and to whoever stops its set. */
struct sdei_arm {
    struct sdei_link link;
    struct sdei_arm *next;
    _Atomic uint64_t owner; /* a thread's serial, set once the rest is; 0 when closed */
    _Atomic(struct sdei_event *) event;
    _Atomic pid_t owner_id;
    _Atomic enum sdei_signal_state signal_state;

    uint64_t usual_mask; /* the signals that the owner had blocked as it armed */
    struct sdei_armings armings;
    uint64_t announced_period; /* that libpapi has repeated for the start under way, or 0 */
    uint32_t last_start;       /* the number of the owner's start that last ran it */

    /* The arming last used is loaded into these from a start until the owner puts it away. */
    struct sdei_thread_threshold *threshold;
    struct sdei_poll poll; /* for when the event is not a created counter */
    bool is_loaded, is_profile;

    /* Left by a stop. The flag publishes the sum, and is cleared as the stop reads the event. */
    _Atomic bool has_final_sum;
    uint64_t final_sum;
    _Atomic(const void *) stopped_set;

    /* Other threads count their stops of the owner's set here, and the first of their reads. */
    _Atomic uint32_t visits;
};

extern _Atomic(struct sdei_arm *) sdei_arms; /* any thread pushes and reads */

/* Whether this thread has ever armed an event. */
extern SDEI_TLS bool sdei_has_armed;

/* That thread's first arm from `arm` onwards, or NULL. */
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

/* Whether this thread's running set has a threshold for a profile, or else one for a handler. */
static inline bool
sdei_has_running_arm(bool is_profile)
{
    FOR_EACH_ARM(arm, sdei_thread_serial())
        if (arm->is_profile == is_profile && sdei_threshold_is_running(arm->threshold))
            return true;
    return false;
}
