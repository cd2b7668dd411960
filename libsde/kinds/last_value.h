/* The latest sample of a variable or a callback. Any thread or signal handler may store or load it,
 * with no lock.
 *
 * A thread may be delayed for any time between taking a sample and storing it, and must not then
 * replace a newer sample. So each sample has a numbered ticket, and is written to a spare copy that
 * nobody else is using. One compare-and-swap then makes that copy the current one, unless the
 * current one has a later ticket.
 */
#pragma once

#include "kinds/event.h"

enum {
    SDEI_LAST_VALUE_COPIES = 4,
};

/* A zeroed struct is valid, and holds a sample of 0. */
struct sdei_last_value {
    _Atomic uint64_t state; /* see last_value.c */
    _Atomic uint32_t tickets;
    struct {
        _Atomic uint64_t level, total;
    } copies[SDEI_LAST_VALUE_COPIES];
};

/* Call this before taking the sample that the ticket is for. */
static inline uint32_t
sdei_last_value_take_ticket(struct sdei_last_value *last)
{
    return atomic_fetch_add(&last->tickets, 1) + 1;
}

void sdei_last_value_store(struct sdei_last_value *last, uint32_t ticket,
                           const struct sdei_sample *sample);

/* A cheaper store that needs no ticket, and so may replace a newer sample. That is enough for a
 * variable, whose removal stores the final sample with sdei_last_value_store(). Copy 0 then stops
 * being the current one, so this has no effect until the next restart. */
static inline void
sdei_last_value_store_unordered(struct sdei_last_value *last, const struct sdei_sample *sample)
{
    SDEI_STORE(&last->copies[0].level, sample->level.bits);
    SDEI_STORE(&last->copies[0].total, sample->total.bits);
}

/* Makes this sample the current one, in copy 0. No other thread may be storing. */
void sdei_last_value_restart(struct sdei_last_value *last, const struct sdei_sample *sample);

/* Fills in the sample's level and total. */
void sdei_last_value_load(const struct sdei_last_value *last, bool is_real,
                          struct sdei_sample *sample);
