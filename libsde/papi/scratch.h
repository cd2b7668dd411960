/* Two things that libpapi does only for an event set, so we make one for a moment. Both are called
 * while a set is being armed, when libpapi holds no lock. They allocate, so we hold none either. */
#pragma once

#include <stdbool.h>

/* At a start, libpapi repeats the set's thresholds to us only if the thread has touched another
 * set since it last touched that one. This makes it so. */
void sdei_scratch_touch(void);

/* Arms a set, runs `while_armed`, and disarms it again. Meanwhile sdei_scratch_is_arming() is true
 * on this thread, and the caller is expected to ask libpapi for its timer. */
void sdei_scratch_arm(void (*while_armed)(void));
bool sdei_scratch_is_arming(void);
