/* What the calling thread may do next. Anything else has no defined outcome, because libsde is
 * not told which set libpapi means, or because polling cannot see it. */
#pragma once

#include "model.h"

bool rules_may_arm(struct set *set, const struct entry *entry);

/* A threshold that none of the thread's other sets can have. */
int rules_random_period(const struct set *set);

bool rules_may_edit(struct set *set);

bool rules_may_start(struct set *set);

/* Whether all the set's thresholds must be armed again just before it starts. */
bool rules_must_arm_before_start(struct set *set);

/* Reading stands for PAPI_accum too. */
bool rules_may_read(struct set *set);
bool rules_may_stop(struct set *set);
bool rules_may_reset(struct set *set);
bool rules_may_write(struct set *set);

bool rules_may_lower(enum event source);
bool rules_may_reset_counter(enum event counter);
