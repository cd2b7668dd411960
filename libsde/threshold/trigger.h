/* A trigger is a watch's threshold on one event. Its handler runs on whichever thread finds the
 * crossing. Triggers are recycled but never freed. */
#pragma once

#include "threshold/poll.h"

/* The triggers of one counter that are of one sort: process-wide, or per-thread. */
struct sdei_trigger_list {
    struct sdei_observer observer;
    _Atomic(struct sdei_trigger *) first; /* any thread pushes and reads */
    struct sdei_pool closed;
};

/* How process-wide and per-thread triggers, in that order, count increments: see
 * trigger_count.c. */
extern const struct sdei_observer_ops sdei_countdown_ops, sdei_per_thread_ops;

struct sdei_trigger {
    struct sdei_link link;
    struct sdei_trigger *next;
    struct sdei_trigger_list *list;
    struct sdei_handler handler; /* its phase is the generation in which the trigger started */

    /* Opening and closing write these, while the handler's guard is closed and no other thread is
     * inside. Increments read `only_thread` at any time, and the rest only inside the guard. */
    _Atomic uint64_t only_thread; /* the serial of the one thread that it counts, or 0 */
    uint64_t period;
    struct sdei_cell_start {
        uint32_t adoptions;
        uint64_t value;
    } * starts; /* for a per-thread trigger: each cell's state at the opening, by its index */
    uint32_t start_count;

    _Atomic uint64_t remaining; /* the distance to the next deadline; any thread counts it down */
    struct sdei_poll poll;
};

/* Opening does all that can fail. The trigger calls no handler until it is started. */
struct sdei_status sdei_trigger_open(struct sdei_event *event, uint64_t period,
                                     bool wants_per_thread, struct sdei_watch_call to,
                                     struct sdei_trigger **trigger);
void sdei_trigger_start(struct sdei_trigger *trigger);

/* Reports any crossings that the poll had not found yet, and waits for calls of the handler on
 * other threads to return. */
void sdei_trigger_close(struct sdei_trigger *trigger);
