/* One reader's view of one numeric event, with a zero of its own.
 *
 * Reading changes nothing, so any thread may do it at any time. Resetting, holding and committing
 * are for one thread at a time. All but open and close are signal-safe.
 */
#pragma once

#include "kinds/counter.h"
#include "kinds/view.h"
#include "observe/member_zeros.h"

/* Where a gauge measures from, in the counts of the whole process or of one thread. */
struct sdei_origin {
    struct sdei_zero zero;
    struct sdei_zero held; /* what the last sdei_gauge_hold() saw */
    struct sdei_member_zeros members;
    struct sdei_thread *thread; /* retained; NULL for the process */
};

struct sdei_gauge {
    struct sdei_event *event;
    enum sdei_sampling sampling;
    bool prefers_thread;
    bool holds_only_total; /* the last hold was sdei_gauge_hold_counter(), which moves nothing else
                            */
    struct sdei_origin process;
    /* NULL unless it may have to read by thread. An event can stop or start counting by thread,
     * as a group's members change, so a gauge that merely prefers the thread keeps up both. */
    struct sdei_origin *by_thread;

    /* If the event was a view at opening. What rounding left over goes into the next value. */
    const struct sdei_view *view;
    _Atomic double remainder;
    double held_remainder;
};

/* The zero starts at the event's very beginning. A ":THREAD" view reads the calling thread's
 * increments. With `prefers_thread`, so does any other event that can, unless it says ":PROCESS".
 */
struct sdei_status sdei_gauge_open(struct sdei_gauge *gauge, struct sdei_event *event,
                                   enum sdei_sampling sampling, bool prefers_thread);
void sdei_gauge_close(struct sdei_gauge *gauge);

/* Moves the zero to the present. */
struct sdei_status sdei_gauge_reset(struct sdei_gauge *gauge);

/* Returns false if the event has no value: it is a placeholder, or is not numeric. */
bool sdei_gauge_read(struct sdei_gauge *gauge, struct sdei_value *value);

/* A lossless read-and-reset in two steps: a read, and later a move of the zero to exactly what
 * that read saw. */
bool sdei_gauge_hold(struct sdei_gauge *gauge, struct sdei_value *value);
struct sdei_status sdei_gauge_hold_for_reset(struct sdei_gauge *gauge);

static inline void
sdei_origin_commit(struct sdei_origin *origin)
{
    sdei_zero_copy(&origin->zero, &origin->held);
    if (SDEI_UNLIKELY(origin->members.is_holding))
        sdei_member_zeros_commit(&origin->members);
}

static inline void
sdei_gauge_commit(struct sdei_gauge *gauge)
{
    if (SDEI_LIKELY(gauge->holds_only_total)) {
        /* Pairs with the load in sdei_zero_total(), as in sdei_zero_set(). */
        atomic_store_explicit(&gauge->process.zero.bits, SDEI_LOAD(&gauge->process.held.bits),
                              memory_order_release);
        return;
    }
    SDEI_STORE(&gauge->remainder, gauge->held_remainder);
    sdei_origin_commit(&gauge->process);
    if (SDEI_UNLIKELY(gauge->by_thread))
        sdei_origin_commit(gauge->by_thread);
}

/* sdei_gauge_hold() for the usual case, a DELTA counter that has not been reset. For any other
 * it returns false, having done nothing. */
static inline bool
sdei_gauge_hold_counter(struct sdei_gauge *gauge, int64_t *value)
{
    const struct sdei_event *event = gauge->event;
    uint32_t resets = atomic_load(&event->resets);
    const struct sdei_counter *counter = (void *)sdei_event_source_if(event, &sdei_counter_kind);

    if (SDEI_UNLIKELY(!counter || gauge->by_thread || sdei_event_is_instant(event) ||
                      resets != SDEI_LOAD(&gauge->process.zero.resets)))
        return false;

    uint64_t total = sdei_counter_sum(counter) + SDEI_LOAD(&counter->written);

    SDEI_STORE(&gauge->process.held.bits, total);
    gauge->holds_only_total = true;
    *value = (int64_t)(total - SDEI_LOAD(&gauge->process.zero.bits));
    return true;
}

/* Reset and read as of a given sum of a created counter, so that they agree with a threshold that
 * saw the same sum. They return false if the event is of another kind, or is read by thread. */
bool sdei_gauge_reset_at(struct sdei_gauge *gauge, uint64_t sum);
bool sdei_gauge_read_at(const struct sdei_gauge *gauge, uint64_t sum, struct sdei_value *value);
