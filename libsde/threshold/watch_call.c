#include "threshold/watch_call.h"

bool
sdei_call_hand_over(struct sdei_call *call, uint64_t crossings)
{
    struct sdei_call *outermost = NULL;

    for (struct sdei_pass *pass = call->pass.outer; pass; pass = pass->outer)
        if (pass->guard == call->pass.guard)
            outermost = (struct sdei_call *)pass;
    if (!outermost)
        return false;
    atomic_fetch_add(&outermost->nested, crossings);
    sdei_guard_leave(&call->pass);
    return true;
}

void
sdei_call_repeat(struct sdei_handler *handler, uint64_t phase, uint64_t crossings, void *address)
{
    struct sdei_call call;

    for (uint64_t made = 1; crossings && made < SDEI_MAX_CALLS_PER_INCREMENT; made++) {
        if (!sdei_call_begin(&call, handler, phase))
            return;
        crossings = sdei_call_run(&call, handler, crossings, address);
    }
    if (crossings)
        sdei_account_add(SDEI_CALLS_DROPPED, 1);
}
