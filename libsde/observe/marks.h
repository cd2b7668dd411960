/* Threshold arithmetic: marks lie `period` apart, and each is crossed once. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* How many marks lie at or before a position that is `past` beyond the next one. */
static inline uint64_t
sdei_marks_within(uint64_t past, uint64_t period)
{
    return past < period ? 1 : past / period + 1; /* a division costs more than the rest */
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
        if ((int64_t)(position - mark) < 0)
            return 0;
        crossed = sdei_marks_within(position - mark, period);
    } while (!atomic_compare_exchange_weak(next_mark, &mark, mark + crossed * period));
    return crossed;
}

/* How far `position` is from the mark; 0 if it is there already. */
static inline uint64_t
sdei_marks_distance(uint64_t mark, uint64_t position)
{
    return (int64_t)(mark - position) > 0 ? mark - position : 0;
}
