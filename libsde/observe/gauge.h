/* One reader's view of one numeric event, with a zero of its own.
 *
 * Reading changes nothing, so any thread may do it at any time. Resetting, holding and committing
 * are for one thread at a time. All but open and close are signal-safe.
 */
#pragma once

#include "kinds/counter.h"
#include "observe/member_zeros.h"

struct sdei_gauge {
    struct sdei_event *event;
    enum sdei_sampling sampling;
    struct sdei_zero zero;
    struct sdei_zero held; /* what the last sdei_gauge_hold() saw */
    struct sdei_member_zeros members;

    /* If the event was a view at opening. What rounding left over goes into the next value. */
    const struct sdei_view *view;
    _Atomic double remainder;
    double held_remainder;
};

/* The zero starts at the event's very beginning. */
void sdei_gauge_open(struct sdei_gauge *gauge, struct sdei_event *event,
                     enum sdei_sampling sampling);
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
sdei_gauge_commit(struct sdei_gauge *gauge)
{
    sdei_zero_copy(&gauge->zero, &gauge->held);
    SDEI_STORE(&gauge->remainder, gauge->held_remainder);
    if (SDEI_UNLIKELY(gauge->members.is_holding))
        sdei_member_zeros_commit(&gauge->members);
}

/* sdei_gauge_hold() for the usual case, a DELTA counter that has not been reset. For any other
 * it returns false, having done nothing. */
static inline bool
sdei_gauge_hold_counter(struct sdei_gauge *gauge, int64_t *value)
{
    const struct sdei_event *event = gauge->event;
    uint32_t resets = atomic_load(&event->resets);
    const struct sdei_counter *counter = (void *)sdei_event_source_if(event, &sdei_counter_kind);

    if (SDEI_UNLIKELY(!counter || sdei_event_is_instant(event) ||
                      resets != SDEI_LOAD(&gauge->zero.resets)))
        return false;

    uint64_t total = sdei_counter_sum(counter) + SDEI_LOAD(&counter->written);

    sdei_zero_set(&gauge->held, sdei_value_from_bits(total, false), resets);
    *value = (int64_t)(total - SDEI_LOAD(&gauge->zero.bits));
    return true;
}

/* Reset and read as of a given sum of a created counter, so that they agree with a threshold that
 * saw the same sum. They return false if the event is of another kind. */
bool sdei_gauge_reset_at(struct sdei_gauge *gauge, uint64_t sum);
bool sdei_gauge_read_at(const struct sdei_gauge *gauge, uint64_t sum, struct sdei_value *value);
