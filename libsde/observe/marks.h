/* Threshold arithmetic: marks lie `period` apart, and each is crossed once. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* How many marks lie at or before a position that is `past` beyond the next one. */
static inline uint64_t
sdei_marks_within(uint64_t past, uint64_t period)
{
    return past < period ? 1 : past / period + 1; /* a division costs more than the rest */
}

/* Positions wrap, so half of them count as past the mark, and half as short of it. The way to a
 * huge period's mark would fill that second half, and leave no room for a fall: so it gets more. */
static inline bool
sdei_marks_is_reached(uint64_t mark, uint64_t position, uint64_t period)
{
    return position - mark <= INT64_MAX - (period > UINT32_MAX ? period / 2 : 0);
}

/* Moves `next_mark` beyond `position`, and returns how many marks it passed. It never moves back,
 * so going down and up again crosses nothing twice. Positions may wrap. Any thread or signal
 * handler may call: the swap gives each crossing one owner. */
static inline uint64_t
sdei_marks_advance(_Atomic uint64_t *next_mark, uint64_t position, uint64_t period)
{
    uint64_t mark = atomic_load(next_mark);
    uint64_t crossed;

    do {
        if (!sdei_marks_is_reached(mark, position, period))
            return 0;
        crossed = sdei_marks_within(position - mark, period);
    } while (!atomic_compare_exchange_weak(next_mark, &mark, mark + crossed * period));
    return crossed;
}

/* How far `position` is from the mark; 0 if it is there already. */
static inline uint64_t
sdei_marks_distance(uint64_t mark, uint64_t position, uint64_t period)
{
    return sdei_marks_is_reached(mark, position, period) ? 0 : mark - position;
}
