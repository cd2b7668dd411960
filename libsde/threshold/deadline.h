/* Threshold arithmetic: deadlines lie `period` apart, and each is crossed once. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* How many deadlines are crossed by a position that lies `past` beyond the first of them. */
static inline uint64_t
sdei_deadlines_within(uint64_t past, uint64_t period)
{
    return past < period ? 1 : past / period + 1; /* the usual case needs no division */
}

/* Positions wrap at 64 bits, so half of them count as past the deadline and half as short of it. A
 * huge period could fill the second half by itself, and a small fall in the count would then look
 * like a crossing. So for such a period, half a period more counts as short. */
static inline bool
sdei_deadline_is_reached(uint64_t deadline, uint64_t position, uint64_t period)
{
    return position - deadline <= INT64_MAX - (period > UINT32_MAX ? period / 2 : 0);
}

/* Moves the deadline `*next` beyond `position`, and returns how many deadlines that crossed. It
 * never moves back, so a count that falls and rises again crosses nothing twice. Any thread or
 * signal handler may call: the compare-and-swap gives each crossing to exactly one caller. */
static inline uint64_t
sdei_deadline_advance(_Atomic uint64_t *next, uint64_t position, uint64_t period)
{
    uint64_t deadline = atomic_load(next);
    uint64_t crossed;

    do {
        if (!sdei_deadline_is_reached(deadline, position, period))
            return 0;
        crossed = sdei_deadlines_within(position - deadline, period);
    } while (!atomic_compare_exchange_weak(next, &deadline, deadline + crossed * period));
    return crossed;
}

/* How far `position` is from the deadline; 0 if it is there already. */
static inline uint64_t
sdei_deadline_distance(uint64_t deadline, uint64_t position, uint64_t period)
{
    return sdei_deadline_is_reached(deadline, position, period) ? 0 : deadline - position;
}
