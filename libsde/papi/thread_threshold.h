/* A thread threshold counts a created counter for a PAPI handler, which only one thread may call.
 *
 * While it runs, it is charged its owner's increments. Of the running ones on a counter, the one
 * that was armed first is the primary, and is also charged the increments of threads that run none.
 * A private one, for ":THREAD", is never the primary and takes nothing from it. Crossings become
 * owed calls, which the owner makes inside its next increment, or when asked to.
 */
#pragma once

#include "kinds/counter.h"
#include "threshold/handler.h"

/* The phases of its handler. */
enum {
    SDEI_PAUSED,
    SDEI_RUNNING,
};

/* It stays on one cell's list for ever, where the cell's holder pushes it. */
struct sdei_thread_threshold {
    struct sdei_handler handler;
    struct sdei_thread_threshold *next; /* these four are constant */
    struct sdei_collector *collector;
    struct sdei_cell *cell;
    bool is_private;

    /* Written under the collector's lock, as is the handler's phase. */
    _Atomic uint64_t period;
    _Atomic uint64_t foreign; /* other threads' increments that it has been charged */
    uint64_t order;
    uint64_t distance_at_pause;

    _Atomic uint64_t deadline; /* for its cell's value plus `foreign`; any thread advances it */
};

/* A period, and how far the count has got through it. */
struct sdei_progress {
    uint64_t period;
    uint64_t distance; /* to the next deadline */
    uint64_t owed;
    uint64_t order; /* the earliest armed is the lowest */
};

/* Opens a paused one for the calling thread, or returns NULL if memory is out. The event need not
 * be a counter yet. A slow thread may still run `on_owed` after the close. */
struct sdei_thread_threshold *sdei_thread_threshold_open(struct sdei_event *event, bool is_private,
                                                         const struct sdei_handler_ops *ops,
                                                         void *client);

/* Calls still owed are counted as dropped. */
void sdei_thread_threshold_close(struct sdei_thread_threshold *threshold);

/* For a paused one. After an unload, it owes nothing until the next load. */
void sdei_thread_threshold_load(struct sdei_thread_threshold *threshold,
                                struct sdei_progress progress);
struct sdei_progress sdei_thread_threshold_unload(struct sdei_thread_threshold *threshold);

/* Returns the counter's sum at the instant of the change. Progress is kept over a pause. */
uint64_t sdei_thread_threshold_set_running(struct sdei_thread_threshold *threshold,
                                           bool is_running);

/* Looks for crossings that no increment has noticed yet. Signal-safe. */
void sdei_thread_threshold_collect(struct sdei_thread_threshold *threshold);

static inline bool
sdei_threshold_is_running(const struct sdei_thread_threshold *threshold)
{
    return atomic_load(&threshold->handler.phase) == SDEI_RUNNING;
}
