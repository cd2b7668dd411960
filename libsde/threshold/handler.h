/* The handler of a threshold, whether an increment or a poll finds the crossings.
 *
 * A watch's handler runs at once, on the thread that found them, and is told their number: see
 * watch_call.h. A PAPI handler is "bound": it runs only on the thread that armed it, its owner, and
 * gets one call per crossing. It may call into libpapi and libsde, so its calls stay owed while the
 * owner is busy.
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

/* All the functions here are signal-safe, and all but the last are for a bound handler. Dropped
 * calls are added to SDEI_CALLS_DROPPED. Dropping the excess never takes the owed calls below
 * SDEI_MAX_CALLS_PER_INCREMENT. */
void sdei_handler_owe(struct sdei_handler *handler, uint64_t calls);
void sdei_handler_drop_excess(struct sdei_handler *handler);
void sdei_handler_drop_all(struct sdei_handler *handler);

/* Makes up to `most` owed calls, and returns how many. It makes none unless this thread is the
 * owner, and is neither busy nor inside a call of this handler. */
uint64_t sdei_handler_deliver_owed(struct sdei_handler *handler, uint64_t phase, uint64_t most,
                                   void *address);

/* The two halves of one such call. The first claims an owed call, or returns false. The second must
 * then follow, and returns false if the call has become owed again. */
bool sdei_handler_claim_call(struct sdei_handler *handler, uint64_t phase);
bool sdei_handler_make_call(struct sdei_handler *handler, uint64_t phase, void *address);

/* Comes just before any handler is run. */
static inline void
sdei_handler_note_call(void)
{
    sdei_check_call_out("a handler");
    sdei_account_add(SDEI_CALLS_MADE, 1);
}
