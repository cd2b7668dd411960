/* A cursor is one reader's access to one numeric event, with baselines of its own.
 *
 * Reading does not change the cursor, so any thread may read at any time, with no lock. Only one
 * thread at a time may reset, take or commit. Opening and closing are not signal-safe. The other
 * functions are, provided that sampling the event is: a quantile takes a lock, and a callback runs
 * the user's code.
 */
#pragma once

#include "kinds/counter.h"
#include "kinds/view.h"
#include "read/baselines.h"

struct sdei_cursor {
    struct sdei_event *event;
    enum sdei_sampling sampling;
    bool prefers_thread;
    bool only_total_is_pending; /* the take began with sdei_cursor_read_counter() */
    struct sdei_baselines process;
    /* The baselines for the opening thread's own counts, or NULL if the cursor only ever reads the
     * whole process. An event can stop or start counting by thread, as a group's members change. So
     * a cursor that merely prefers the thread falls back on `process`, and has both. */
    struct sdei_baselines *by_thread;

    /* `view` is NULL unless the event was a view when the cursor was opened. A view that scales a
     * real value rounds it to an integer. A take notes what that rounding left over as pending, and
     * its commit makes that the `remainder`, which is added to the next value. */
    const struct sdei_view *view;
    _Atomic double remainder;
    double pending_remainder;
};

/* Opens a cursor whose baseline is the event's beginning, not its present total. A cursor on a
 * ":THREAD" view reads only the calling thread's increments. With `prefers_thread`, so does a
 * cursor on any event that counts by thread, unless it is a ":PROCESS" view. */
struct sdei_status sdei_cursor_open(struct sdei_cursor *cursor, struct sdei_event *event,
                                    enum sdei_sampling sampling, bool prefers_thread);
void sdei_cursor_close(struct sdei_cursor *cursor);

/* Moves the baseline to the event's present total. */
struct sdei_status sdei_cursor_reset(struct sdei_cursor *cursor);

/* Returns false if the event has no value: it is a placeholder, or is not numeric. */
bool sdei_cursor_read(struct sdei_cursor *cursor, struct sdei_value *value);

/* A take has two steps, so that no count is lost between the read and the reset. The first reads
 * the value, and notes the total that it saw as pending. sdei_cursor_commit() later makes exactly
 * that total the baseline. sdei_cursor_begin_reset() is a first step that discards the value. */
bool sdei_cursor_begin_take(struct sdei_cursor *cursor, struct sdei_value *value);
struct sdei_status sdei_cursor_begin_reset(struct sdei_cursor *cursor);

/* The slow path of sdei_cursor_commit(). */
void sdei_cursor_commit_all(struct sdei_cursor *cursor);

static inline void
sdei_cursor_commit(struct sdei_cursor *cursor)
{
    if (SDEI_LIKELY(cursor->only_total_is_pending)) {
        /* Pairs with the load in sdei_baseline_total(), as in sdei_baseline_set(). */
        atomic_store_explicit(&cursor->process.own.bits, SDEI_LOAD(&cursor->process.pending.bits),
                              memory_order_release);
    } else {
        sdei_cursor_commit_all(cursor);
    }
}

/* A faster sdei_cursor_read(), or with `is_take` sdei_cursor_begin_take(), for the usual case: a
 * DELTA counter that is read for the whole process, and has not been reset since the baseline was
 * set. In any other case it returns false, having done nothing. */
static SDEI_ALWAYS_INLINE bool
sdei_cursor_read_counter(struct sdei_cursor *cursor, bool is_take, int64_t *value)
{
    const struct sdei_event *event = cursor->event;
    uint32_t resets = atomic_load(&event->resets);
    const struct sdei_counter *counter = sdei_as_counter(event);

    if (SDEI_UNLIKELY(!counter || cursor->by_thread || sdei_event_is_instant(event) ||
                      resets != atomic_load(&cursor->process.own.resets)))
        return false;

    /* The baseline is loaded first, or another thread's reset could move it past our total. */
    uint64_t baseline = atomic_load(&cursor->process.own.bits), total;

    if (SDEI_UNLIKELY(!sdei_counter_try_sum(counter, &total)))
        return false;
    total += SDEI_LOAD(&counter->written);
    if (is_take) {
        SDEI_STORE(&cursor->process.pending.bits, total);
        cursor->only_total_is_pending = true;
    }
    *value = (int64_t)(total - baseline);
    return true;
}

/* These reset and read the cursor as if sdei_counter_sum() had returned `sum`, so that the values
 * agree with a threshold that saw the same sum. They do nothing, and the read returns false, unless
 * the event is a counter that is read unscaled and for the whole process. */
void sdei_cursor_reset_at(struct sdei_cursor *cursor, uint64_t sum);
bool sdei_cursor_read_at(const struct sdei_cursor *cursor, uint64_t sum, struct sdei_value *value);
