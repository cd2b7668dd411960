/* A scratch set is an event set that we create for a moment, for its side effects on libpapi. Use
 * one only while the program is arming or changing a set, when libpapi holds no lock. libpapi
 * allocates, so the caller must hold no lock of ours either. */
#pragma once

#include <stdbool.h>

/* Makes libpapi repeat the thresholds of the next set that this thread starts. It does that only if
 * the thread has worked on, or "touched", another set in between, so this touches a scratch set. */
void sdei_scratch_touch(void);

/* For an owner of arms: arms a scratch set, runs `while_armed`, and destroys the set. Meanwhile
 * sdei_scratch_is_arming() is true on this thread. sde_ti_set_counter_overflow() then asks libpapi
 * for its timer, which makes libpapi install the dispatcher. */
void sdei_scratch_arm(void (*while_armed)(void));
bool sdei_scratch_is_arming(void);
