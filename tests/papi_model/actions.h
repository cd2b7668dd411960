/* Each action notes itself, does one thing to the real library and to the model, and compares the
 * results. The caller has made sure that the rules allow it. */
#pragma once

#include "model.h"

void act_create(struct set *set);
void act_add(struct set *set, const struct name *name);

/* Only the last event can go: after removing any other, libpapi mixes up the set's values. */
void act_remove_last(struct set *set);

/* A period of 0 disarms. */
void act_arm(struct set *set, struct entry *entry, int period, bool is_profile);
void act_clean_up(struct set *set);
void act_destroy(struct set *set);

void act_start(struct set *set);
void act_read(struct set *set);
void act_accum(struct set *set);
void act_reset(struct set *set);
void act_write(struct set *set, const long long *levels);
void act_stop(struct set *set);

void act_change(enum event source, long long amount);
void act_reset_counter(enum event counter);
void act_drain(void);
