/* A trigger is a threshold on one event whose handler runs on whichever thread crosses it. */
#pragma once

#include "threshold/poll.h"

struct sdei_trigger_spec {
    uint64_t period;
    bool is_per_thread;
    sde_watch_handler *handler;
    struct sde_watch *watch;
    uint64_t vector;
    void *user;
};

/* The triggers of one counter that are of one sort: process-wide, or per-thread. */
struct sdei_trigger_list {
    struct sdei_observer observer;
    _Atomic(struct sdei_trigger *) first; /* any thread pushes and reads */
    struct sdei_pool closed;
};

/* How each sort hears of increments, from trigger_count.c. */
extern const struct sdei_observer_ops sdei_countdown_ops, sdei_per_thread_ops;

struct sdei_trigger {
    struct sdei_link link;
    struct sdei_trigger *next;
    struct sdei_trigger_list *list;
    struct sdei_handler handler; /* its phase is the counter's generation as the trigger started */

    /* Set while the handler's guard is closed and empty. All but the first are read inside it. */
    _Atomic uint64_t only_thread; /* the serial of the one thread that it counts, or 0 */
    struct sdei_trigger_spec spec;
    struct sdei_cell_start {
        uint32_t adoptions;
        uint64_t value;
    } * starts; /* each cell as a per-thread trigger found it at opening, by the cell's index */
    uint32_t start_count;

    _Atomic uint64_t remaining; /* any thread counts it down */
    struct sdei_poll poll;
};

/* Does all that needs memory. The trigger is silent until it is started. */
struct sdei_status sdei_trigger_open(struct sdei_event *event, const struct sdei_trigger_spec *spec,
                                     struct sdei_trigger **trigger);
void sdei_trigger_start(struct sdei_trigger *trigger);

/* Reports what polling had not yet seen, and waits for the handler on other threads. */
void sdei_trigger_close(struct sdei_trigger *trigger);
