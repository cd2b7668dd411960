/* The real event sets' thresholds: arms them, counts their handler calls and profile samples, and
 * compares the counts with the model. */
#pragma once

#include <stdatomic.h>

#include "model.h"

/* PAPI's handle for each of the model's sets, or PAPI_NULL. Only the set's owner writes it. */
extern atomic_int handles[MAX_SETS];

void calls_begin(void);

/* Calls PAPI_overflow or PAPI_profil, and returns its status. A period of 0 disarms. */
int calls_arm(const struct set *set, const struct entry *entry, int period, bool is_profile);

/* Starts the count again, for an entry whose threshold has gone. */
void calls_forget(const struct set *set, const struct entry *entry);

void calls_check(void);
