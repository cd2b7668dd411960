/* A cell is one thread's shard of a counter. Its part in the arena is a tally, which has a value
 * that only the holder adds to, and a limit at which the holder's increment takes the slow path.
 * Only the holder raises the limit, and any thread may clear it to 0. */
#pragma once

#include <stdbool.h>

#include "thread/shards.h"

/* A cell's value starts at this bias, and is compared with the limit as an unsigned number. So a
 * limit of 0 catches every increment, even a negative one. The bias leaves room on both sides, so
 * that one increment from a likely value does not wrap round and miss the limit. */
#define SDEI_CELL_BIAS (UINT64_C(1) << 62)
#define SDEI_NO_LIMIT UINT64_MAX
#define SDEI_LIMIT_UPDATING UINT64_C(1) /* the holder is choosing a limit: see counter.c */

struct sdei_cell {
    struct sdei_shard shard;
    /* The value for a fork's child, until that has a tally of its own. Any thread stores it while a
     * fork is in progress. */
    _Atomic uint64_t saved;

    /* Earlier values of the cell, from which its holder's own increments are measured: the value
     * when the holder took the cell over, at the counter's last reset, and at the counter's last
     * reset or revival. A new holder sets all three. A reset or revival sets the last two, under
     * the registry lock. Any thread reads them. */
    _Atomic uint64_t at_adoption, at_reset, level_baseline;
    _Atomic uint32_t adoptions; /* each new holder adds 1, after it has set those three */
    uint32_t index;             /* among the counter's cells; constant */
    _Atomic(struct sdei_holding *) holding; /* its holder sets it: see holding.h */
    int *holders_errno; /* for its holder, as asking libc costs as much as an increment */

    /* State for thresholds. papi/thread_threshold.c owns the first four fields, and writes the
     * first three under its collector's lock. The holder alone pushes on `thresholds`, which any
     * thread may walk. The holder alone uses `deadlines`: see threshold/deadline_heap.h. */
    uint64_t collected;
    _Atomic uint64_t allowance_end;
    _Atomic uint32_t claims;
    _Atomic(struct sdei_thread_threshold *) thresholds;
    _Atomic(struct sdei_deadline_heap *) deadlines;
    /* The holder alone uses these: see threshold/sampling.c. */
    uint64_t sampling_seed, next_run;
    bool is_sampling; /* the host may wrap a call that a sample makes, and count in it */
};

/* Relaxed loads are enough. A count publishes no other data, and a reader that needs an exact count
 * has already synchronised with the holder in some other way. */
static inline uint64_t
sdei_tally_value(const struct sdei_tally *tally)
{
#ifdef SDEI_HAS_SINGLE_ADD
    return SDEI_LOAD(&tally->value);
#else
    return SDEI_LOAD(&tally->value) + SDEI_LOAD(&tally->nested);
#endif
}

/* Only the holder may call. Without a single instruction to add with, a signal handler that finds
 * the holder between its load and its store adds to `nested`. The inline increment of sde.h does
 * the same on other CPUs than x86-64, so programs depend on this protocol. */
static inline void
sdei_tally_add(struct sdei_tally *tally, uint64_t amount)
{
#ifdef SDEI_HAS_SINGLE_ADD
    sdei_own_add(&tally->value, amount);
#else
    if (SDEI_UNLIKELY(SDEI_LOAD(&tally->is_adding))) {
        atomic_fetch_add_explicit(&tally->nested, amount, memory_order_relaxed);
    } else {
        SDEI_STORE(&tally->is_adding, true);
        atomic_signal_fence(memory_order_seq_cst);
        SDEI_STORE(&tally->value, SDEI_LOAD(&tally->value) + amount);
        atomic_signal_fence(memory_order_seq_cst);
        SDEI_STORE(&tally->is_adding, false);
    }
#endif
}

static inline bool
sdei_tally_is_at_limit(const struct sdei_tally *tally)
{
    return sdei_tally_value(tally) >= SDEI_LOAD(&tally->limit);
}

/* In a fork's child this may be zeroed memory, whose limit is cleared already. */
static inline struct sdei_tally *
sdei_cell_tally(const struct sdei_cell *cell)
{
    return (struct sdei_tally *)atomic_load(&cell->shard.part);
}

static inline uint64_t
sdei_cell_value(const struct sdei_cell *cell)
{
    const struct sdei_tally *tally = (const struct sdei_tally *)sdei_part_of(&cell->shard);

    return SDEI_LIKELY(tally) ? sdei_tally_value(tally) : SDEI_LOAD(&cell->saved);
}

/* Sends the holder's next increment to the slow path. Any thread may call. Change the state that
 * the holder should find there before calling this: counter.c says why. */
static inline void
sdei_cell_clear_limit(struct sdei_cell *cell)
{
    struct sdei_tally *tally = sdei_cell_tally(cell);

    if (atomic_load(&tally->limit) != 0)
        atomic_store(&tally->limit, 0);
}

/* Clears the limit if it is above `end`, or if the holder is choosing a new one, which might be. */
static inline void
sdei_cell_clear_limit_above(struct sdei_cell *cell, uint64_t end)
{
    struct sdei_tally *tally = sdei_cell_tally(cell);
    uint64_t limit = atomic_load(&tally->limit);

    if (limit > end || limit == SDEI_LIMIT_UPDATING)
        atomic_store(&tally->limit, 0);
}

/* The limit that lies `distance` above `value`, or SDEI_NO_LIMIT if the sum would wrap. */
static inline uint64_t
sdei_limit_after(uint64_t value, uint64_t distance)
{
    return value + distance < value ? SDEI_NO_LIMIT : value + distance;
}
