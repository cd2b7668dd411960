/* Calling a watch's handler. The usual path is inline, because a watch may take it at every
 * increment. All of it is signal-safe. */
#pragma once

#include "threshold/handler.h"

/* A call in progress. It lives on the calling thread's stack. */
struct sdei_call {
    struct sdei_pass pass;   /* first, so that a nested call can get from a pass to its call */
    _Atomic uint64_t nested; /* crossings that the handler, or a signal handler, made meanwhile */
};

/* Returns false if no call may be made now. Otherwise the thread is inside the handler's guard, and
 * must go on to sdei_call_make(), or leave the pass. */
static SDEI_ALWAYS_INLINE bool
sdei_call_begin(struct sdei_call *call, struct sdei_handler *handler, uint64_t phase)
{
    atomic_init(&call->nested, 0);
    if (SDEI_UNLIKELY(!sdei_guard_enter(&handler->guard, &call->pass)))
        return false;
    if (SDEI_LIKELY(atomic_load(&handler->phase) == phase))
        return true;
    sdei_guard_leave(&call->pass);
    return false;
}

/* Runs the handler, unless there are no crossings, and ends the call. Returns the crossings that
 * came meanwhile. */
static SDEI_ALWAYS_INLINE uint64_t
sdei_call_run(struct sdei_call *call, const struct sdei_handler *handler, uint64_t crossings,
              void *address)
{
    if (SDEI_LIKELY(crossings)) {
        sdei_handler_note_call();
        handler->to.function(handler->to.watch, handler->to.vector, crossings, address,
                             handler->to.user);
    }
    sdei_guard_leave(&call->pass);
    return atomic_load(&call->nested);
}

/* The slow paths of sdei_call_make(). The first returns whether it has ended the call. */
bool sdei_call_hand_over(struct sdei_call *call, uint64_t crossings);
void sdei_call_repeat(struct sdei_handler *handler, uint64_t phase, uint64_t crossings,
                      void *address);

/* Makes and ends the call that has begun, and then further calls for what was crossed meanwhile.
 * If this thread is already inside a call of the same handler, it only hands the crossings to that
 * call. */
static SDEI_ALWAYS_INLINE void
sdei_call_make(struct sdei_call *call, struct sdei_handler *handler, uint64_t phase,
               uint64_t crossings, void *address)
{
    if (SDEI_UNLIKELY(call->pass.outer) && sdei_call_hand_over(call, crossings))
        return;
    crossings = sdei_call_run(call, handler, crossings, address);
    if (SDEI_UNLIKELY(crossings))
        sdei_call_repeat(handler, phase, crossings, address);
}
