/* Tries an intrusion at each instruction of an operation in turn. */
#pragma once

#include "harness.h"
#include "stepper.h"

/* Calls `check` after each run, with the intrusion one instruction later every time. */
static inline void
intrude_everywhere(void (*prepare)(void), void (*operation)(void), void (*intrusion)(void),
                   void (*check)(void))
{
    long step = 0;

    for (prepare(); intrude_at(step, operation, intrusion); step += STEP_STRIDE) {
        check();
        prepare();
    }
    ck_assert_int_gt(step, 10);
}
