/* A threshold on an event that changes without our knowing: a variable, a callback or a group.
 *
 * One background thread looks at them every millisecond, so callbacks never run in a signal
 * handler. A poll of a created counter does nothing, which lets a caller arm a placeholder both
 * ways.
 */
#pragma once

#include "read/cursor.h"
#include "threshold/handler.h"

/* Must never be freed. Its owner, one thread at a time, sets the first part while it is stopped. */
struct sdei_poll {
    void (*after_check)(struct sdei_poll *poll); /* optional; runs on the thread that checked */
    uint64_t period;
    uint64_t distance; /* to the next deadline; kept over a stop */

    /* Set when it is opened; any thread reads them. */
    _Atomic(struct sdei_event *) event;   /* NULL while it is closed */
    _Atomic(struct sdei_event *) counter; /* the event that the owner follows exactly, if it can */
    _Atomic bool wants_every_tick; /* it is checked even on a counter; the owner may set this */
    struct sdei_handler *handler;  /* read inside the guard */

    /* Set when it is prepared; read inside the guard. */
    struct sdei_cursor cursor;
    _Atomic uint64_t deadline;

    struct sdei_guard guard;
    struct sdei_guard
        reporting;            /* always open; a look is inside from taking crossings to reporting */
    _Atomic bool is_prepared; /* whoever clears it finishes the poll */
    bool is_listed;
    struct sdei_poll *next;
};

/* Whether a threshold on the event can work, now or once it is registered. */
struct sdei_status sdei_poll_validate_event(struct sdei_event *event);

/* An open poll keeps the polling thread alive even while it is stopped, so that starting it never
 * has to create a thread. Crossings are reported to `handler`. */
void sdei_poll_open(struct sdei_poll *poll, struct sdei_event *event, struct sdei_handler *handler);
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

/* Waits for a check in progress on another thread. */
void sdei_poll_stop(struct sdei_poll *poll, bool checks_once_more);

/* Looks now, and returns true, if the poll is running. Signal-safe, if the event's callbacks are.
 */
bool sdei_poll_check(struct sdei_poll *poll);
