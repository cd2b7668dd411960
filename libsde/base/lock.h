/* Every lock of the library. Increments and numeric reads take none. A fork takes them all. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/compiler.h"

enum {
    SDEI_LOCK_STRIPES = 32, /* few enough for ThreadSanitizer to follow a fork */
};

/* Locks nest in this order, and the sets' locks come last. Recorders share a few, as do sets. */
enum sdei_lock {
    SDEI_LOCK_ARMS,
    SDEI_LOCK_POLLS,
    SDEI_LOCK_REGISTRY,
    SDEI_LOCK_RECORDERS,
    SDEI_LOCK_COUNT = SDEI_LOCK_RECORDERS + SDEI_LOCK_STRIPES,
};

void sdei_lock(enum sdei_lock lock);
void sdei_unlock(enum sdei_lock lock);

/* Sleeps briefly, for loops that wait on another thread. `attempt` counts from 0. */
void sdei_back_off(unsigned attempt);

/* Changes in the child of a fork, and is never 0. A mark that carries an older epoch was left by
 * a thread that does not exist here. */
extern _Atomic uint32_t sdei_fork_epoch;

/* Above 0 while this thread holds a lock or is part-way through an update. PAPI's handlers are
 * put off until then, since they may call back in. Only the thread and its signal handlers,
 * which restore it, touch it. */
extern SDEI_TLS _Atomic uint32_t sdei_busy_depth;

/* Returns the depth before, which a hot path restores instead of loading it again. */
static inline uint32_t
sdei_busy_begin(void)
{
    uint32_t depth = SDEI_LOAD(&sdei_busy_depth);

    SDEI_STORE(&sdei_busy_depth, depth + 1);
    atomic_signal_fence(memory_order_seq_cst);
    return depth;
}

static inline void
sdei_busy_restore(uint32_t depth)
{
    atomic_signal_fence(memory_order_seq_cst);
    SDEI_STORE(&sdei_busy_depth, depth);
}

static inline void
sdei_busy_end(void)
{
    sdei_busy_restore(SDEI_LOAD(&sdei_busy_depth) - 1);
}

static inline bool
sdei_is_busy(void)
{
    return SDEI_LOAD(&sdei_busy_depth) != 0;
}

/* A set is held for a few nanoseconds, where a mutex would cost more than the work. */
struct sdei_spin_lock {
    _Alignas(SDEI_CACHE_LINE) _Atomic bool is_held;
};

extern struct sdei_spin_lock sdei_set_locks[SDEI_LOCK_STRIPES];

static inline bool
sdei_spin_try(struct sdei_spin_lock *lock)
{
    sdei_busy_begin();
    /* Pairs with the release in sdei_spin_unlock(). */
    if (!SDEI_UNLIKELY(atomic_exchange_explicit(&lock->is_held, true, memory_order_acquire)))
        return true;
    sdei_busy_end();
    return false;
}

void sdei_spin_lock(struct sdei_spin_lock *lock);

static inline void
sdei_spin_unlock(struct sdei_spin_lock *lock)
{
    atomic_store_explicit(&lock->is_held, false, memory_order_release);
    sdei_busy_end();
}
