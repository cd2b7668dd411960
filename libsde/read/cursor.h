/* One reader's view of one numeric event, with a baseline of its own.
 *
 * Reading changes nothing, so any thread may do it at any time. Resetting, holding and committing
 * are for one thread at a time. All but open and close are signal-safe.
 */
#pragma once

#include "kinds/counter.h"
#include "kinds/view.h"
#include "read/baselines.h"

struct sdei_cursor {
    struct sdei_event *event;
    enum sdei_sampling sampling;
    bool prefers_thread;
    bool only_total_is_pending; /* the take began with sdei_cursor_begin_counter_take() */
    struct sdei_baselines process;
    /* NULL unless it may have to read by thread. An event can stop or start counting by thread,
     * as a group's members change, so a cursor that merely prefers the thread keeps up both. */
    struct sdei_baselines *by_thread;

    /* If the event was a view at opening. What rounding left over goes into the next value. */
    const struct sdei_view *view;
    _Atomic double remainder;
    double pending_remainder;
};

/* The baseline starts at the event's very beginning. A ":THREAD" view reads the calling thread's
 * increments. With `prefers_thread`, so does any other event that can, unless it says ":PROCESS".
 */
struct sdei_status sdei_cursor_open(struct sdei_cursor *cursor, struct sdei_event *event,
                                    enum sdei_sampling sampling, bool prefers_thread);
void sdei_cursor_close(struct sdei_cursor *cursor);

/* Moves the baseline to the present. */
struct sdei_status sdei_cursor_reset(struct sdei_cursor *cursor);

/* Returns false if the event has no value: it is a placeholder, or is not numeric. */
bool sdei_cursor_read(struct sdei_cursor *cursor, struct sdei_value *value);

/* A lossless read-and-reset in two steps: a read, and later a move of the baseline to exactly what
 * that read saw. */
bool sdei_cursor_begin_take(struct sdei_cursor *cursor, struct sdei_value *value);
struct sdei_status sdei_cursor_begin_reset(struct sdei_cursor *cursor);

static inline void
sdei_cursor_commit(struct sdei_cursor *cursor)
{
    if (SDEI_LIKELY(cursor->only_total_is_pending)) {
        /* Pairs with the load in sdei_baseline_total(), as in sdei_baseline_set(). */
        atomic_store_explicit(&cursor->process.own.bits, SDEI_LOAD(&cursor->process.pending.bits),
                              memory_order_release);
        return;
    }
    SDEI_STORE(&cursor->remainder, cursor->pending_remainder);
    sdei_baselines_commit(&cursor->process);
    if (SDEI_UNLIKELY(cursor->by_thread))
        sdei_baselines_commit(cursor->by_thread);
}

/* sdei_cursor_begin_take() for the usual case, a DELTA counter that has not been reset. For any
 * other it returns false, having done nothing. */
static inline bool
sdei_cursor_begin_counter_take(struct sdei_cursor *cursor, int64_t *value)
{
    const struct sdei_event *event = cursor->event;
    uint32_t resets = atomic_load(&event->resets);
    const struct sdei_counter *counter = sdei_as_counter(event);

    if (SDEI_UNLIKELY(!counter || cursor->by_thread || sdei_event_is_instant(event) ||
                      resets != SDEI_LOAD(&cursor->process.own.resets)))
        return false;

    uint64_t total = sdei_counter_sum(counter) + SDEI_LOAD(&counter->written);

    SDEI_STORE(&cursor->process.pending.bits, total);
    cursor->only_total_is_pending = true;
    *value = (int64_t)(total - SDEI_LOAD(&cursor->process.own.bits));
    return true;
}

/* Reset and read as of a given sum of a created counter, so that they agree with a threshold that
 * saw the same sum. They do nothing if the event is of another kind, or is read by thread. */
void sdei_cursor_reset_at(struct sdei_cursor *cursor, uint64_t sum);
bool sdei_cursor_read_at(const struct sdei_cursor *cursor, uint64_t sum, struct sdei_value *value);
