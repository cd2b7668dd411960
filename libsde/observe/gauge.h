/* One reader's view of one numeric event, with a zero of its own.
 *
 * Reading changes nothing, so any thread may do it at any time. Resetting, holding and committing
 * are for one thread at a time. All but open and close are signal-safe.
 */
#pragma once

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
void sdei_gauge_commit(struct sdei_gauge *gauge);

/* Reset and read as of a given sum of a created counter, so that they agree with a threshold that
 * saw the same sum. They return false if the event is of another kind. */
bool sdei_gauge_reset_at(struct sdei_gauge *gauge, uint64_t sum);
bool sdei_gauge_read_at(const struct sdei_gauge *gauge, uint64_t sum, struct sdei_value *value);
