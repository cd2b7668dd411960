/* The library's one kind of lock. An increment's fast path takes none, and neither does reading a
 * counter, variable or callback.
 *
 * No code of the host program's runs under a lock: no allocator, loader, callback, comparator,
 * handler or fork handler. Any of those may call libsde, or wait for a thread that does. A build
 * with -Dcheck_locks=true aborts if that rule or the order of ranks is broken: see lock_check.h.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/back_off.h"
#include "base/compiler.h"
#include "base/fork.h"
#include "base/lock_check.h"
#include "base/sanitizers.h"

/* A zeroed lock is free. */
struct sdei_lock {
    _Atomic uint32_t held_in; /* the fork epoch in which it was taken, or 0 if it is free */
};

/* Above 0 while this thread holds a lock or is part-way through an update. Calls of PAPI overflow
 * handlers are put off until it is 0 again, since they may call back into libsde. Only the thread
 * and its signal handlers touch it, and a handler leaves it as it found it. */
extern SDEI_TLS _Atomic uint32_t sdei_busy_depth;

/* Returns the previous depth. A hot path passes that to sdei_busy_restore(), which saves the load
 * that sdei_busy_end() makes. */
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

/* Takes the lock only if its `held_in` equals `holder`. That is 0 for a free lock, or an earlier
 * fork epoch for a lock that a lost thread held. */
static inline bool
sdei_lock_take_from(struct sdei_lock *lock, enum sdei_lock_rank rank, uint32_t holder)
{
    sdei_busy_begin();
    if (SDEI_UNLIKELY(
            !atomic_compare_exchange_strong(&lock->held_in, &holder, sdei_fork_epoch()))) {
        sdei_busy_end();
        return false;
    }
    sdei_sanitizer_acquire(lock);
    sdei_check_locked(rank);
    return true;
}

/* Takes the lock only if it is free. Signal-safe. */
static inline bool
sdei_try_lock(struct sdei_lock *lock, enum sdei_lock_rank rank)
{
    return sdei_lock_take_from(lock, rank, 0);
}

/* Waits for the lock and takes it. Returns true if the lock was abandoned: this is a fork's child,
 * and a lost thread was holding it. The caller must then repair what that thread left half done. */
bool sdei_lock(struct sdei_lock *lock, enum sdei_lock_rank rank);

/* Whether sdei_lock() is sure to get the lock in the end. A signal handler may have interrupted the
 * very code that holds it, and then this returns false, after about a tenth of a second. */
bool sdei_lock_is_in_reach(const struct sdei_lock *lock);

static inline void
sdei_unlock(struct sdei_lock *lock, enum sdei_lock_rank rank)
{
    sdei_check_unlocking(rank);
    sdei_sanitizer_release(lock);
    /* Pairs with the swap in sdei_lock_take_from(). */
    atomic_store_explicit(&lock->held_in, 0, memory_order_release);
    sdei_busy_end();
}
