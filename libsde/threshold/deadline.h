/* Threshold arithmetic: deadlines lie `period` apart, and each is crossed once. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* How many deadlines lie at or before a position that is `past` beyond the next one. */
static inline uint64_t
sdei_deadlines_within(uint64_t past, uint64_t period)
{
    return past < period ? 1 : past / period + 1; /* a division costs more than the rest */
}

/* Positions wrap, so half of them count as past the deadline, and half as short of it. The way to a
 * huge period's deadline would fill that second half, and leave no room for a fall: so it gets
 * more. */
static inline bool
sdei_deadline_is_reached(uint64_t deadline, uint64_t position, uint64_t period)
{
    return position - deadline <= INT64_MAX - (period > UINT32_MAX ? period / 2 : 0);
}

/* Moves `deadline` beyond `position`, and returns how many deadlines it passed. It never moves
 * back, so going down and up again crosses nothing twice. Positions may wrap. Any thread or signal
 * handler may call: the swap gives each crossing one owner. */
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
