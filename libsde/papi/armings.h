/* The thresholds that one thread has set on one event, in any of its event sets.
 *
 * libpapi never says which set is being armed, disarmed or started. So every arming is remembered,
 * and a start picks one by what we do know: the set's signature, which is a hash of its events, and
 * the threshold, if libpapi has repeated it. No lock protects the armings, since only their thread
 * uses them, or whoever closes their arm.
 */
#pragma once

#include "papi/thread_threshold.h"

struct sdei_arming {
    struct sdei_arming *next;
    struct sdei_progress progress;
    uint64_t polled_distance; /* as `progress.distance`, for an event that is polled */
    bool is_profile;
    uint32_t signature; /* of its set, or 0 if that is not known */
    const void *set;    /* the address of its set's first value, or NULL until a stop shows it */
};

/* A zeroed one is empty. */
struct sdei_armings {
    struct sdei_arming *latest;    /* the list, with the last to be added or started first */
    struct sdei_arming *last_used; /* the last to be started; never forgotten to make room */
    size_t sets;                   /* the event is armed in at most this many sets */
    bool were_several;             /* the list has held more than one since it was last cleared */
};

/* Returns NULL if memory is out. If the list is full, the oldest arming is forgotten. */
struct sdei_arming *sdei_armings_add(struct sdei_armings *armings, uint64_t period,
                                     bool is_profile);

/* The latest with this threshold, or NULL. */
struct sdei_arming *sdei_armings_latest(const struct sdei_armings *armings, uint64_t period);

/* The arming for a set that is starting, or NULL. `period` is 0 if libpapi has not repeated the
 * threshold. An arming whose signature is not known matches any set. */
struct sdei_arming *sdei_armings_find(const struct sdei_armings *armings, uint64_t period,
                                      uint32_t signature);
/* Makes the arming both `latest` and `last_used`, and gives it the starting set's signature. */
void sdei_armings_use(struct sdei_armings *armings, struct sdei_arming *arming, uint32_t signature);

/* A stop has shown that `last_used` belongs to the set whose values lie at `set`. A set has only
 * one threshold on an event, so any other arming of that set is out of date, and is forgotten. */
void sdei_armings_note_set(struct sdei_armings *armings, const void *set);

/* The event has been disarmed in some set. If no armed set is left, all armings are forgotten. */
void sdei_armings_disarm_one(struct sdei_armings *armings, bool is_last_used_running);

/* Forgets all armings. Whenever one is forgotten, its owed calls are counted as dropped. */
void sdei_armings_clear(struct sdei_armings *armings);
