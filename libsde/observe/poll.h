/* A threshold on an event that changes without our knowing: a variable, a callback or a group.
 *
 * One background thread looks at them every millisecond, and exists only while there is one to
 * look at. So callbacks never run in a signal handler. A poll of a created counter does nothing,
 * which lets a caller arm a placeholder both ways.
 */
#pragma once

#include "observe/gauge.h"

/* Must never be freed. Its owner, one thread at a time, sets the first part while it is stopped. */
struct sdei_poll {
    /* Runs after each look, on whichever thread looked, with the number of marks crossed. */
    void (*report)(struct sdei_poll *poll, uint64_t crossed);
    uint64_t period;
    uint64_t distance; /* to the next mark; kept over a stop */

    /* Set when it is prepared; read inside the gate. */
    struct sdei_gauge gauge;
    bool wants_every_tick;
    _Atomic uint64_t next_mark;

    struct sdei_gate gate;
    _Atomic bool is_prepared; /* whoever clears it finishes the poll */
    bool is_listed;
    struct sdei_poll *next;
};

/* Whether a threshold on the event can work, now or once it is registered. */
struct sdei_status sdei_poll_check_armable(const struct sdei_event *event);

/* Fixes the starting point, and does all that can fail. With `wants_every_tick`, the poll will
 * report on schedule even if the event is a created counter. */
struct sdei_status sdei_poll_prepare(struct sdei_poll *poll, struct sdei_event *event,
                                     bool wants_every_tick);
void sdei_poll_launch(struct sdei_poll *poll);

/* Both wait for a look in progress. Only the first takes a last look itself. */
void sdei_poll_stop(struct sdei_poll *poll);
void sdei_poll_abandon(struct sdei_poll *poll);

/* Looks now, if the poll is running. Signal-safe, if the event's callbacks are. */
void sdei_poll_look(struct sdei_poll *poll);

/* Restarts the background thread in a fork's child, once abandoned polls are out of its way. */
void sdei_polls_resume_in_child(void);
