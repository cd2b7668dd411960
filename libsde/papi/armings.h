/* The thresholds that one thread has set on one event, in any of its event sets.
 *
 * libpapi never says which set is being armed, disarmed or started. So every arming is remembered,
 * and a start picks one by what it does know: perhaps the threshold, and the set's signature, which
 * is a hash of its events. Only the owning thread touches these, or whoever closes its arm.
 */
#pragma once

#include "papi/thread_threshold.h"

struct sdei_arming {
    struct sdei_arming *next;
    struct sdei_progress progress;
    uint64_t polled_distance; /* as `progress.distance`, for an event that is polled */
    bool is_profile;
    uint32_t signature; /* of its set, or 0 if that is not known */
    const void *set;    /* where that set's values lay */
};

/* A zeroed one is empty. */
struct sdei_armings {
    struct sdei_arming *latest;    /* listed by when they were last made or started */
    struct sdei_arming *last_used; /* never forgotten to make room */
    size_t sets;                   /* at most this many sets are armed */
    bool were_several;
};

/* Returns NULL if memory is out. */
struct sdei_arming *sdei_armings_add(struct sdei_armings *armings, uint64_t period,
                                     bool is_profile);

/* The latest with this threshold, or NULL. */
struct sdei_arming *sdei_armings_latest(const struct sdei_armings *armings, uint64_t period);

/* The arming for a set that is starting, or NULL. `period` is 0 if libpapi has not said. */
struct sdei_arming *sdei_armings_find(const struct sdei_armings *armings, uint64_t period,
                                      uint32_t signature);
void sdei_armings_use(struct sdei_armings *armings, struct sdei_arming *arming, uint32_t signature);

/* The arming last used has turned out to be this set's, so it has replaced any other of that set.
 */
void sdei_armings_note_set(struct sdei_armings *armings, const void *set);

/* Some set is disarmed. If it was the last, all are forgotten. */
void sdei_armings_disarm_one(struct sdei_armings *armings, bool is_last_used_running);

/* Whenever an arming is forgotten, the calls still owed for it are counted as dropped. */
void sdei_armings_clear(struct sdei_armings *armings);
