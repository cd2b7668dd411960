/* The one way in which libsde calls the handler of a threshold, whether an increment or a poll has
 * found the crossing.
 *
 * A watch's handler runs at once, on the thread that found the crossings, and is told their number.
 * A PAPI handler is bound to the thread that armed it, its owner, and gets one call per crossing.
 * It may call into libpapi and libsde, so its calls are owed until the owner is not busy inside
 * libsde.
 *
 * Neither runs inside itself: crossings that come during a call are delivered after it. Handlers
 * are reused, so the caller names the phase for which it counted, and no call is made in another.
 */
#pragma once

#include "base/guard.h"
#include "base/limits.h"
#include "threshold/accounts.h"

struct sdei_handler;

struct sdei_handler_ops {
    /* Runs the user's code. `address` is NULL unless this thread's increment crossed. A bound
     * handler may return false if it could not make the call, which then stays owed. */
    bool (*call)(void *client, uint64_t crossings, void *address);
    /* For a bound handler: more is owed. It runs on any thread, perhaps in a signal handler. */
    void (*on_owed)(struct sdei_handler *handler);
    /* For a bound handler: whether the owner's increment may make calls now. */
    bool (*may_call_from_increment)(void);
};

/* Must never be freed. Whoever opens the threshold sets the first part, and any thread reads it. */
struct sdei_handler {
    const struct sdei_handler_ops *ops;
    bool is_bound;
    _Atomic(void *) client;
    _Atomic uint64_t phase;
    _Atomic uint64_t owner; /* a thread's serial while a bound handler is in use, else 0 */

    struct sdei_guard guard; /* a watch's: open while it may be called, and entered for each call */

    /* A bound handler's. Any thread may change them. */
    _Atomic uint64_t caller; /* the owner's serial while it makes a call, else 0 */
    _Atomic uint64_t owed;
    _Atomic uint64_t
        excess; /* calls beyond one increment's cap, to be dropped once they are owed */
};

/* A call in progress. It lives on the calling thread's stack. */
struct sdei_call {
    struct sdei_pass pass;
    struct sdei_handler *handler;
    uint64_t phase;
    _Atomic uint64_t nested; /* crossings that the handler, or a signal handler, made meanwhile */
};

/* All of these are signal-safe. This is for a poll: it calls the handler, or owes it the calls. */
void sdei_handler_report(struct sdei_handler *handler, uint64_t crossings);

/* For a bound handler. Dropping counts the calls as dropped. */
void sdei_handler_owe(struct sdei_handler *handler, uint64_t calls);
void sdei_handler_drop_excess(struct sdei_handler *handler);
void sdei_handler_drop_all(struct sdei_handler *handler);

/* Makes up to `most` owed calls, and returns how many. It makes none unless this thread is the
 * owner, and is neither busy nor inside a call of this handler. */
uint64_t sdei_handler_deliver_owed(struct sdei_handler *handler, uint64_t phase, uint64_t most,
                                   void *address);

/* The bound half of sdei_call_begin(). */
bool sdei_handler_take_owed_call(struct sdei_handler *handler, uint64_t phase);

/* Returns false if no call may be made now. Otherwise sdei_call_end() or sdei_call_make() must
 * follow. The rest is inline for the sake of the watch benchmarks. */
static SDEI_ALWAYS_INLINE bool
sdei_call_begin(struct sdei_call *call, struct sdei_handler *handler, uint64_t phase)
{
    call->handler = handler;
    call->phase = phase;
    atomic_init(&call->nested, 0);
    if (handler->is_bound)
        return sdei_handler_take_owed_call(handler, phase);
    if (!sdei_guard_enter(&handler->guard, &call->pass))
        return false;
    if (atomic_load(&handler->phase) == phase)
        return true;
    sdei_guard_leave(&call->pass);
    return false;
}

static SDEI_ALWAYS_INLINE void
sdei_call_end(struct sdei_call *call)
{
    /* A swap, since the handler may have closed its threshold, which clears `caller`. */
    if (call->handler->is_bound)
        atomic_compare_exchange_strong(&call->handler->caller, &(uint64_t){sdei_thread_serial()},
                                       0);
    else
        sdei_guard_leave(&call->pass);
}

/* Runs the handler once, and returns whether the call was made. */
static SDEI_ALWAYS_INLINE bool
sdei_handler_run(struct sdei_handler *handler, uint64_t crossings, void *address)
{
    sdei_check_call_out("a handler");
    sdei_account_add(SDEI_CALLS_MADE, 1);
    if (SDEI_LIKELY(handler->ops->call(atomic_load(&handler->client), crossings, address)))
        return true;
    sdei_account_add(SDEI_CALLS_MADE, -1);
    sdei_handler_owe(handler, 1);
    return false;
}

/* Makes the call that has begun, and then those that follow from it, up to `most` in all. Returns
 * how many it made. Inside a call of the same watch, it leaves the crossings to that call. */
static SDEI_ALWAYS_INLINE uint64_t
sdei_call_make(struct sdei_call *call, uint64_t crossings, uint64_t most, void *address)
{
    struct sdei_handler *handler = call->handler;
    struct sdei_call *outermost = NULL;
    const bool is_bound = handler->is_bound;

    for (struct sdei_pass *pass = is_bound ? NULL : call->pass.outer; pass; pass = pass->outer)
        if (pass->guard == &handler->guard)
            outermost = (struct sdei_call *)pass;
    if (SDEI_UNLIKELY(outermost))
        atomic_fetch_add(&outermost->nested, crossings);
    for (uint64_t made = 0;;) {
        bool is_made = crossings && !outermost && sdei_handler_run(handler, crossings, address);

        made += is_made;
        sdei_call_end(call);
        crossings = is_bound ? is_made : atomic_load(&call->nested);
        if (crossings && made == most && !is_bound)
            sdei_account_add(SDEI_CALLS_DROPPED, 1);
        if (!crossings || made == most || !sdei_call_begin(call, handler, call->phase))
            return made;
    }
}
