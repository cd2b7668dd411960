/* A poll is a threshold on an event that changes without calling libsde, such as a variable, a
 * callback or a group.
 *
 * One background thread checks all running polls every millisecond, so callbacks never run in a
 * signal handler. A poll is opened once, and may then be prepared, launched and stopped many times.
 *
 * Every trigger and arm both counts increments and has a poll, since a placeholder may turn out to
 * need either. If the event is a created counter, the poll measures nothing.
 */
#pragma once

#include "read/cursor.h"
#include "threshold/handler.h"

/* It must never be freed, as it stays on the list of all polls. Its trigger or arm sets the first
 * three fields while it is stopped, from one thread at a time. */
struct sdei_poll {
    void (*after_check)(struct sdei_poll *poll); /* optional; runs on the thread that checked */
    uint64_t period;
    uint64_t distance; /* to the next deadline; kept over a stop */

    /* sdei_poll_open() writes these. Any thread may read the atomic ones. */
    _Atomic(struct sdei_event *) event;   /* NULL while it is closed */
    _Atomic(struct sdei_event *) counter; /* whose increments the trigger or arm counts */
    _Atomic bool wants_every_tick;        /* an arm sets it to have even a counter's poll checked */
    struct sdei_handler *handler;         /* read only by a check */

    /* sdei_poll_prepare() writes these. A check reads them, and advances the deadline. */
    struct sdei_cursor cursor;
    _Atomic uint64_t deadline;

    struct sdei_guard guard; /* open while the poll runs; a stop waits for the checks inside */
    /* Never closed. A check is inside from advancing the deadline until it has reported the
     * crossings, so that sdei_delivery_drain() can wait for that report. */
    struct sdei_guard reporting;
    _Atomic bool is_prepared; /* the thread that clears it carries out the stop */
    bool is_listed;
    struct sdei_poll *next;
};

/* Whether a threshold on the event can work, now or once it is registered. */
struct sdei_status sdei_poll_validate_event(struct sdei_event *event);

/* An open poll keeps the polling thread alive even while it is stopped, so that launching it never
 * has to create a thread. Crossings are reported to `handler`. */
void sdei_poll_open(struct sdei_poll *poll, struct sdei_event *event, struct sdei_handler *handler);
void sdei_poll_close(struct sdei_poll *poll);

/* Starts the polling thread if this open poll needs it. That calls pthread_create, so the caller
 * holds no lock. */
struct sdei_status sdei_poll_ensure_thread(const struct sdei_poll *poll);

/* Registering an event starts the polling thread if an open poll was waiting for that event, unless
 * this function returns true. papi/overflow.c sets the pointer at load. */
extern bool (*sdei_poll_must_not_start_thread)(void);

/* Whether the event is a created counter whose increments the trigger or arm counts itself, so that
 * the poll has nothing to measure. */
bool sdei_poll_is_of_counter(const struct sdei_poll *poll);

/* Preparing an open poll puts its deadline `distance` beyond the event's present value, and does
 * all that can fail. Launching it then lets checks begin. */
struct sdei_status sdei_poll_prepare(struct sdei_poll *poll, bool prefers_thread);
void sdei_poll_launch(struct sdei_poll *poll);

/* Stops the poll, and waits for checks in progress on other threads. With `checks_once_more`, it
 * then reports any last crossings, and saves `distance` for the next launch. */
void sdei_poll_stop(struct sdei_poll *poll, bool checks_once_more);

/* Checks the poll now, or returns false if it is not running. Signal-safe, if the event's callbacks
 * are. */
bool sdei_poll_check(struct sdei_poll *poll);
