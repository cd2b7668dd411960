/* PAPI_overflow and PAPI_profil: following sets as they are armed, started and stopped. */
#pragma once

#include "papi/entry.h"

/* A threshold of 0 disarms. `call` is the function of libpapi on whose behalf this runs. */
struct sdei_status sdei_overflow_arm(struct sdei_event *event, int threshold,
                                     enum sdei_papi_call call);

/* A start on this thread resets each event of its set, and if the set has any threshold, then asks
 * about each. */
void sdei_overflow_note_reset(const struct sdei_entry *entry);
void sdei_overflow_start(struct sdei_entry *entry);

/* The set that `starter` started is stopping, and its first value goes to `set`. Pauses its
 * thresholds, and pays what it can. */
void sdei_overflow_stop(uint64_t starter, const void *set);

/* Afterwards, for an armed counter: the value at the pause, which agrees with the number of calls
 * even while other threads count. Returns false for any other event. */
bool sdei_overflow_final_value(struct sdei_entry *entry, struct sdei_value *value);

/* PAPI is shutting down. */
void sdei_overflow_disarm_all(void);
