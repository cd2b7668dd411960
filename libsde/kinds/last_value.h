/* The latest sample of a variable or a callback, which any thread or signal handler may store.
 *
 * A reader may be stopped for any time between taking a sample and storing it. So each sample has
 * a ticket, and is written to a copy that nobody else is using. One swap then makes that copy the
 * current one, unless a later ticket has got there first.
 */
#pragma once

#include "kinds/event.h"

enum {
    SDEI_LAST_VALUE_COPIES = 4,
};

/* A zeroed one holds 0. */
struct sdei_last_value {
    _Atomic uint64_t state; /* see last_value.c */
    _Atomic uint32_t tickets;
    struct {
        _Atomic uint64_t level, total;
    } copies[SDEI_LAST_VALUE_COPIES];
};

/* Take the ticket first, and then the sample. */
static inline uint32_t
sdei_last_value_take_ticket(struct sdei_last_value *last)
{
    return atomic_fetch_add(&last->tickets, 1) + 1;
}

void sdei_last_value_store(struct sdei_last_value *last, uint32_t ticket,
                           const struct sdei_sample *sample);

/* A cheaper way for variables, whose removal stores a sample of its own. It needs no ticket, and
 * has no effect from the first sdei_last_value_store() to the next restart. */
static inline void
sdei_last_value_store_unordered(struct sdei_last_value *last, const struct sdei_sample *sample)
{
    SDEI_STORE(&last->copies[0].level, sample->level.bits);
    SDEI_STORE(&last->copies[0].total, sample->total.bits);
}

/* Starts again from this sample. No other thread may be storing. */
void sdei_last_value_restart(struct sdei_last_value *last, const struct sdei_sample *sample);

/* Fills in the sample's level and total. */
void sdei_last_value_load(const struct sdei_last_value *last, bool is_real,
                          struct sdei_sample *sample);
