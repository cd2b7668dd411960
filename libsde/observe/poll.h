/* A threshold on an event that changes without our knowing: a variable, a callback or a group.
 *
 * One background thread looks at them every millisecond, so callbacks never run in a signal
 * handler. A poll of a created counter does nothing, which lets a caller arm a placeholder both
 * ways.
 */
#pragma once

#include "observe/gauge.h"

/* Must never be freed. Its owner, one thread at a time, sets the first part while it is stopped. */
struct sdei_poll {
    /* Runs after each look, on whichever thread looked, with the number of marks crossed. */
    void (*report)(struct sdei_poll *poll, uint64_t crossed);
    uint64_t period;
    uint64_t distance; /* to the next mark; kept over a stop */

    /* Set when it is opened; any thread reads them. */
    _Atomic(struct sdei_event *) event;   /* NULL while it is closed */
    _Atomic(struct sdei_event *) counter; /* the event that the owner follows exactly, if it can */
    _Atomic bool wants_every_tick;

    /* Set when it is prepared; read inside the gate. */
    struct sdei_gauge gauge;
    _Atomic uint64_t next_mark;

    struct sdei_gate gate;
    struct sdei_gate
        reporting;            /* always open; a look is inside from taking crossings to reporting */
    _Atomic bool is_prepared; /* whoever clears it finishes the poll */
    bool is_listed;
    struct sdei_poll *next;
};

/* Whether a threshold on the event can work, now or once it is registered. */
struct sdei_status sdei_poll_check_armable(struct sdei_event *event);

/* An open poll keeps the thread in being even while it is stopped, so that starting it never has to
 * make one. The owner follows sdei_view_unscaled(event) itself, as long as that is a counter; with
 * `wants_every_tick` the poll reports on schedule even then. */
void sdei_poll_open(struct sdei_poll *poll, struct sdei_event *event, bool wants_every_tick);
void sdei_poll_close(struct sdei_poll *poll);

/* Starts the thread if this open poll needs it. That calls out to the host. */
struct sdei_status sdei_poll_ensure_thread(const struct sdei_poll *poll);

/* A registration starts the thread if an open poll has been waiting for that event, unless this
 * says that now is a bad time. Set at load. */
extern bool (*sdei_poll_must_not_start_thread)(void);

/* Whether the owner follows the event exactly, so that there is nothing to measure. */
bool sdei_poll_is_of_counter(const struct sdei_poll *poll);

/* Fixes the starting point of an open poll, and does all that can fail. */
struct sdei_status sdei_poll_prepare(struct sdei_poll *poll, bool prefers_thread);
void sdei_poll_launch(struct sdei_poll *poll);

/* Both wait for a look in progress. Only the first takes a last look itself. */
void sdei_poll_stop(struct sdei_poll *poll);
void sdei_poll_abandon(struct sdei_poll *poll);

/* Looks now, and returns true, if the poll is running. Signal-safe, if the event's callbacks are.
 */
bool sdei_poll_look(struct sdei_poll *poll);

/* Another thread's look may have taken crossings that it has yet to report. This waits for it. */
void sdei_poll_wait_for_reports(const struct sdei_poll *poll);
