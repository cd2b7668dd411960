/* A thread threshold counts a created counter for a PAPI handler, which only its owner may call.
 *
 * While it runs, it is charged its owner's increments. Of those running on a counter, the one that
 * was armed first is the "primary". It is also charged the increments of every thread that has none
 * running. A "private" threshold, for an event that is read by thread, is left out of this: it is
 * never the primary, and does not keep its owner's increments from the primary.
 *
 * Crossings become owed calls. The owner makes them inside its next increment, or in delivery.c.
 */
#pragma once

#include "kinds/counter.h"
#include "threshold/handler.h"

/* The phases of its handler. */
enum {
    SDEI_PAUSED,
    SDEI_RUNNING,
};

/* The holder of a cell pushes it on that cell's list, where it stays for ever. */
struct sdei_thread_threshold {
    struct sdei_handler handler;
    struct sdei_thread_threshold *next; /* these four are constant */
    struct sdei_collector *collector;
    struct sdei_cell *cell;
    bool is_private;

    /* The collector's lock protects writes to these, and to the handler's phase. Any thread may
     * read the atomic ones without it. */
    _Atomic uint64_t period;
    _Atomic uint64_t foreign; /* other threads' increments that it has been charged */
    uint64_t order;
    uint64_t distance_at_pause;

    _Atomic uint64_t deadline; /* for its cell's value plus `foreign`; any thread advances it */
};

/* What an arming keeps of its threshold while its set is stopped. */
struct sdei_progress {
    uint64_t period;
    uint64_t distance; /* to the next deadline */
    uint64_t owed;
    uint64_t order; /* the earliest armed is the lowest */
};

/* Opens a paused threshold for the calling thread, or returns NULL if memory is out. The event need
 * not be a counter yet. A delayed thread may still call `ops->on_owed` after the close. */
struct sdei_thread_threshold *sdei_thread_threshold_open(struct sdei_event *event, bool is_private,
                                                         const struct sdei_handler_ops *ops,
                                                         void *client);

/* Calls still owed are counted as dropped. */
void sdei_thread_threshold_close(struct sdei_thread_threshold *threshold);

/* These move progress, with its owed calls, into and out of a paused threshold. */
void sdei_thread_threshold_load(struct sdei_thread_threshold *threshold,
                                struct sdei_progress progress);
struct sdei_progress sdei_thread_threshold_unload(struct sdei_thread_threshold *threshold);

/* Starts or pauses the threshold, and returns the counter's sum at that instant. Progress is kept
 * over a pause. */
uint64_t sdei_thread_threshold_set_running(struct sdei_thread_threshold *threshold,
                                           bool is_running);

/* Collects other threads' increments, to find crossings that none has noticed yet. Signal-safe. */
void sdei_thread_threshold_collect(struct sdei_thread_threshold *threshold);

static inline bool
sdei_threshold_is_running(const struct sdei_thread_threshold *threshold)
{
    return atomic_load(&threshold->handler.phase) == SDEI_RUNNING;
}
