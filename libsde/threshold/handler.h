/* The one way in which libsde calls the handler of a threshold, whether an increment or a poll has
 * found the crossing.
 *
 * A watch's handler runs at once, on the thread that found the crossings, and is told their number.
 * A PAPI handler is "bound": it runs only on the thread that armed it, its owner, and gets one call
 * per crossing. It may call into libpapi and libsde, so its calls stay owed while the owner is
 * busy.
 *
 * Neither sort runs inside itself: crossings that come during a call are delivered after it.
 *
 * A handler's "phase" is its trigger's generation, or for a bound one, whether its threshold is
 * running or paused. It can change between a crossing and the call. So a caller names the phase
 * that it expects, and no call begins in any other.
 */
#pragma once

#include "base/guard.h"
#include "base/limits.h"
#include "threshold/accounts.h"

struct sdei_handler;

/* The inline functions below take the sort as a constant, so that a watch pays nothing for the
 * other. */
enum sdei_handler_sort {
    SDEI_WATCH,
    SDEI_BOUND
};

/* What a bound handler does. */
struct sdei_handler_ops {
    /* Runs the user's code. `address` is NULL unless this thread's increment crossed. `phase`
     * is the one in which the call began. It may return false if it could not make the call, which
     * then stays owed. */
    bool (*call)(void *client, uint64_t phase, void *address);
    /* Says that more calls are owed. It runs on any thread, perhaps in a
     * signal handler. */
    void (*on_owed)(struct sdei_handler *handler);
    /* Whether the owner's increment may make calls now. */
    bool (*may_call_from_increment)(void);
};

/* It must never be freed, as other threads may still reach it after its threshold is closed.
 * Whoever opens, starts or pauses the threshold writes the first four fields; any thread reads. */
struct sdei_handler {
    const struct sdei_handler_ops *ops; /* NULL for a watch's */
    _Atomic(void *) client;
    _Atomic uint64_t phase;
    _Atomic uint64_t owner; /* the owner's serial while a bound handler is in use, else 0 */

    /* Only a watch's handler uses these. The guard is open while the watch runs, and is entered for
     * each call. The rest is written while it is closed, and read inside it. */
    struct sdei_guard guard;
    struct sdei_watch_call {
        sde_watch_handler *function;
        struct sde_watch *watch;
        uint64_t vector;
        void *user;
    } to;

    /* Only a bound handler uses these. Any thread may read and change them. */
    _Atomic uint64_t caller; /* the owner's serial while it makes a call, else 0 */
    _Atomic uint64_t owed;
    _Atomic uint64_t excess; /* calls to drop, since one increment earned more than the cap */
};

/* A call in progress. It lives on the calling thread's stack. */
struct sdei_call {
    struct sdei_pass pass; /* first, so that sdei_call_make() can get from a pass to its call */
    struct sdei_handler *handler;
    uint64_t phase;
    _Atomic uint64_t nested; /* crossings that the handler, or a signal handler, made meanwhile */
};

/* Reports the crossings that a poll has found: calls a watch's handler, or adds to a bound one's
 * owed calls. This and all the functions below are signal-safe. */
void sdei_handler_report(struct sdei_handler *handler, uint64_t crossings);

/* These three are for a bound handler. Dropped calls are added to SDEI_CALLS_DROPPED. Dropping the
 * excess never takes the owed calls below SDEI_MAX_CALLS_PER_INCREMENT. */
void sdei_handler_owe(struct sdei_handler *handler, uint64_t calls);
void sdei_handler_drop_excess(struct sdei_handler *handler);
void sdei_handler_drop_all(struct sdei_handler *handler);

/* Makes up to `most` owed calls, and returns how many. It makes none unless this thread is the
 * owner, and is neither busy nor inside a call of this handler. */
uint64_t sdei_handler_deliver_owed(struct sdei_handler *handler, uint64_t phase, uint64_t most,
                                   void *address);

/* What sdei_call_begin() does for a bound handler: claims one owed call, and sets `caller`. */
bool sdei_handler_take_owed_call(struct sdei_handler *handler, uint64_t phase);

/* Returns false if no call may be made now. Otherwise sdei_call_make() must follow, or for a
 * watch, leaving the pass. The functions from here on are inline because a watch may run them at
 * every increment. */
static SDEI_ALWAYS_INLINE bool
sdei_call_begin(struct sdei_call *call, enum sdei_handler_sort sort, struct sdei_handler *handler,
                uint64_t phase)
{
    call->handler = handler;
    call->phase = phase;
    atomic_init(&call->nested, 0);
    if (sort == SDEI_BOUND)
        return sdei_handler_take_owed_call(handler, phase);
    if (!sdei_guard_enter(&handler->guard, &call->pass))
        return false;
    if (atomic_load(&handler->phase) == phase)
        return true;
    sdei_guard_leave(&call->pass);
    return false;
}

/* Runs the handler once, and returns whether the call was made. */
static SDEI_ALWAYS_INLINE bool
sdei_handler_run(struct sdei_handler *handler, enum sdei_handler_sort sort, uint64_t phase,
                 uint64_t crossings, void *address)
{
    sdei_check_call_out("a handler");
    sdei_account_add(SDEI_CALLS_MADE, 1);
    if (sort == SDEI_WATCH)
        handler->to.function(handler->to.watch, handler->to.vector, crossings, address,
                             handler->to.user);
    if (sort == SDEI_WATCH || handler->ops->call(atomic_load(&handler->client), phase, address))
        return true;
    sdei_account_add(SDEI_CALLS_MADE, -1);
    sdei_handler_owe(handler, 1);
    return false;
}

/* Makes and ends the call that has begun. It then makes further calls, for what is still owed or
 * was crossed meanwhile, up to `most` in all, and returns how many it made. If this thread is
 * already inside a call of the same trigger, it only hands the crossings to that call. */
static SDEI_ALWAYS_INLINE uint64_t
sdei_call_make(struct sdei_call *call, enum sdei_handler_sort sort, uint64_t crossings,
               uint64_t most, void *address)
{
    struct sdei_handler *handler = call->handler;
    struct sdei_call *outermost = NULL;
    const bool is_bound = sort == SDEI_BOUND;

    for (struct sdei_pass *pass = is_bound ? NULL : call->pass.outer; pass; pass = pass->outer)
        if (pass->guard == &handler->guard)
            outermost = (struct sdei_call *)pass;
    if (SDEI_UNLIKELY(outermost))
        atomic_fetch_add(&outermost->nested, crossings);
    for (uint64_t made = 0;;) {
        bool is_made = crossings && !outermost &&
                       sdei_handler_run(handler, sort, call->phase, crossings, address);

        made += is_made;
        if (is_bound) /* a swap, since the handler may have closed its threshold, which clears it */
            atomic_compare_exchange_strong(&handler->caller, &(uint64_t){sdei_thread_serial()}, 0);
        else
            sdei_guard_leave(&call->pass);
        crossings = is_bound ? is_made : atomic_load(&call->nested);
        if (crossings && made == most && !is_bound)
            sdei_account_add(SDEI_CALLS_DROPPED, 1);
        if (!crossings || made == most || !sdei_call_begin(call, sort, handler, call->phase))
            return made;
    }
}
