/* One thread's part of a counter: a value that only it writes, and a limit at which it must take
 * the slow path. */
#pragma once

#include <stdbool.h>

#include "thread/shards.h"

/* Values start here and compare unsigned. So a limit of 0 catches every increment, negative ones
 * too, and no single step from a likely value wraps past a limit. */
#define SDEI_CELL_BIAS (UINT64_C(1) << 62)
#define SDEI_NO_LIMIT UINT64_MAX
#define SDEI_LIMIT_UPDATING UINT64_C(1) /* the holder is choosing a limit: see counter.c */

struct sdei_cell {
    struct sdei_shard shard;
    _Atomic uint64_t value; /* the holder adds; anyone reads */
    _Atomic uint64_t limit; /* only the holder raises it; anyone may trip it */

    /* Earlier values, from which the holder's own increments are measured: when it took the cell,
     * at the counter's last reset, and at its last reset or revival. A new holder sets all three,
     * and the last two are also set under the registry lock. */
    _Atomic uint64_t at_adoption, at_reset, level_baseline;
    _Atomic uint32_t adoptions; /* a new holder counts itself, once it has set those */
    uint32_t index;             /* among the counter's cells; constant */

    /* For thresholds. observe/share.c and observe/due.c say who may touch them. */
    uint64_t collected;
    _Atomic uint64_t allowance_end;
    _Atomic uint32_t claims;
    _Atomic(struct sdei_thread_threshold *) thresholds;
    _Atomic(struct sdei_deadline_heap *) deadlines;

#ifndef SDEI_HAS_SINGLE_ADD
    _Atomic bool is_adding;  /* between the load and the store of `value` */
    _Atomic uint64_t nested; /* what signal handlers added at such times */
#endif
};

/* Relaxed: a count publishes nothing, and whoever needs it exact has synchronised already. */
static inline uint64_t
sdei_cell_value(const struct sdei_cell *cell)
{
#ifdef SDEI_HAS_SINGLE_ADD
    return SDEI_LOAD(&cell->value);
#else
    return SDEI_LOAD(&cell->value) + SDEI_LOAD(&cell->nested);
#endif
}

/* Only the holder may call. Returns whether the limit is reached. */
static inline bool
sdei_cell_add(struct sdei_cell *cell, uint64_t amount)
{
#ifdef SDEI_HAS_SINGLE_ADD
    sdei_own_add(&cell->value, amount);
#else
    if (SDEI_UNLIKELY(SDEI_LOAD(&cell->is_adding))) {
        atomic_fetch_add_explicit(&cell->nested, amount, memory_order_relaxed);
    } else {
        SDEI_STORE(&cell->is_adding, true);
        atomic_signal_fence(memory_order_seq_cst);
        SDEI_STORE(&cell->value, SDEI_LOAD(&cell->value) + amount);
        atomic_signal_fence(memory_order_seq_cst);
        SDEI_STORE(&cell->is_adding, false);
    }
#endif
    return sdei_cell_value(cell) >= SDEI_LOAD(&cell->limit);
}

/* Sends the holder's next increment to the slow path. Change what it should see there first. */
static inline void
sdei_cell_clear_limit(struct sdei_cell *cell)
{
    if (atomic_load(&cell->limit) != 0)
        atomic_store(&cell->limit, 0);
}

/* The same, unless the limit is known to be no higher than `end`. */
static inline void
sdei_cell_clear_limit_above(struct sdei_cell *cell, uint64_t end)
{
    uint64_t limit = atomic_load(&cell->limit);

    if (limit > end || limit == SDEI_LIMIT_UPDATING)
        atomic_store(&cell->limit, 0);
}

/* The limit that lies `distance` above `value`, stopping short of a wrap. */
static inline uint64_t
sdei_limit_after(uint64_t value, uint64_t distance)
{
    return value + distance < value ? SDEI_NO_LIMIT : value + distance;
}
