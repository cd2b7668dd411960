/* PAPI_overflow and PAPI_profil: following sets as they are armed, started and stopped. */
#pragma once

#include "papi/entry.h"

/* A threshold of 0 disarms. `call` is the function of libpapi on whose behalf this runs. */
struct sdei_status sdei_overflow_arm(struct sdei_event *event, int threshold,
                                     enum sdei_papi_call call);

/* PAPI_start resets each event of its set, which calls the first of these. If the set has any
 * threshold, libpapi then asks about each event, which calls the second. That starts the event's
 * threshold, if it has one in this set. Both are only for a thread that has an sdei_owner. */
void sdei_overflow_note_reset(const struct sdei_entry *entry);
void sdei_overflow_start(struct sdei_entry *entry);

/* The set that thread `starter` started is stopping, and `set` is the address of its first value.
 * Pauses its thresholds. If this is that thread, and libpapi holds no lock, it also makes the calls
 * that are owed. */
void sdei_overflow_stop(uint64_t starter, const void *set);

/* After sdei_overflow_stop(), gives an armed counter's value at the moment of the pause. That
 * agrees with the number of calls, even while other threads go on counting. Returns false if the
 * event must be read in the usual way. */
bool sdei_overflow_final_value(struct sdei_entry *entry, struct sdei_value *value);
