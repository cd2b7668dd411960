/* PAPI_overflow and PAPI_profil. An arm is one thread's threshold on one event: libpapi does not
 * say which set is meant, so a thread's latest threshold on an event stands for all its sets. */
#pragma once

#include "papi/slot.h"

/* A threshold of 0 disarms. Returns what sde_ti_set_counter_overflow() does. */
int sdei_overflow_arm(struct sdei_event *event, int threshold, bool is_profile);

/* Whether this thread has ever armed an event. */
extern SDEI_TLS bool sdei_overflow_is_in_use;

/* Whether libpapi has a timer for one of this thread's sets, and so will not announce its start. */
bool sdei_overflow_has_timer(void);

/* The slot's set, which has thresholds, is starting on this thread. */
void sdei_overflow_start(struct sdei_slot *slot);

/* The set that this thread started is stopping. Pauses its thresholds, and pays what it can. */
void sdei_overflow_stop(uint64_t starter);

/* Afterwards, for an armed counter: the value at the pause, which agrees with the number of calls
 * even while other threads count. Returns false for any other event. */
bool sdei_overflow_final_value(struct sdei_slot *slot, struct sdei_value *value);

/* Makes the calls that are owed to this thread, and returns how many. */
uint64_t sdei_overflow_pay_owed(void);

/* PAPI is shutting down. */
void sdei_overflow_disarm_all(void);

/* Inside a handler: the address of the increment that crossed, or NULL. */
void *sdei_overflow_origin(void);
