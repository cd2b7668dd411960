/* A guard counts the threads that are using something of the user's (a variable, a callback or a
 * handler), so that a removal can wait for them although they hold no lock.
 *
 * One word holds the open bit and the number of threads inside, so entering and closing are totally
 * ordered: after a close, nobody new gets in, and a wait sees everybody who did. The word also
 * holds the fork epoch in which those threads entered, so a child never waits for its parent's
 * threads. Any thread may read or change the word, and only atomically.
 *
 * A zeroed guard is closed. Everything but the waits is signal-safe.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/lock.h"

struct sdei_guard {
    _Atomic uint64_t word;
};

/* Lives on the stack of a thread that is inside a guard. */
struct sdei_pass {
    struct sdei_guard *guard;
    struct sdei_pass *outer;
    uint32_t epoch;
};

/* Opening publishes the caller's earlier writes to the threads that enter. Closing does not wait
 * for those that are inside. */
void sdei_guard_open(struct sdei_guard *guard);
void sdei_guard_close(struct sdei_guard *guard);

#define SDEI_GUARD_OPEN (UINT64_C(1) << 31)
#define SDEI_GUARD_COUNT (SDEI_GUARD_OPEN - 1)
#define SDEI_GUARD_EPOCH_SHIFT 32

/* The head of this thread's list of passes, linked by `outer`. Only the thread and its signal
 * handlers touch it, and a handler leaves it as it found it. */
extern SDEI_TLS _Atomic(struct sdei_pass *) sdei_innermost_pass;

static inline uint64_t
sdei_guard_count_inside(uint64_t word, uint32_t epoch)
{
    return word >> SDEI_GUARD_EPOCH_SHIFT == epoch ? word & SDEI_GUARD_COUNT : 0;
}

static inline bool
sdei_guard_is_open(const struct sdei_guard *guard)
{
    return atomic_load(&guard->word) & SDEI_GUARD_OPEN;
}

/* Returns false if the guard is closed. A thread that enters several guards must leave them in the
 * reverse order. */
static inline bool
sdei_guard_enter(struct sdei_guard *guard, struct sdei_pass *pass)
{
    uint32_t epoch = sdei_fork_epoch();
    uint64_t word = atomic_load(&guard->word);
    uint64_t entered;

    do {
        entered = word + 1;
        if (SDEI_UNLIKELY(!(word & SDEI_GUARD_OPEN)))
            return false;
        if (SDEI_UNLIKELY(word >> SDEI_GUARD_EPOCH_SHIFT != epoch))
            entered = (uint64_t)epoch << SDEI_GUARD_EPOCH_SHIFT | SDEI_GUARD_OPEN | 1;
    } while (SDEI_UNLIKELY(!atomic_compare_exchange_weak(&guard->word, &word, entered)));

    *pass = (struct sdei_pass){guard, SDEI_LOAD(&sdei_innermost_pass), epoch};
    atomic_signal_fence(memory_order_seq_cst);
    SDEI_STORE(&sdei_innermost_pass, pass);
    return true;
}

static inline void
sdei_guard_leave(struct sdei_pass *pass)
{
    SDEI_STORE(&sdei_innermost_pass, pass->outer);
    if (SDEI_LIKELY(pass->epoch == sdei_fork_epoch()))
        atomic_fetch_sub(&pass->guard->word, 1);
}

/* This thread's innermost pass through the guard, or NULL. */
static inline struct sdei_pass *
sdei_guard_own_pass(const struct sdei_guard *guard)
{
    struct sdei_pass *pass = SDEI_LOAD(&sdei_innermost_pass);

    while (pass && pass->guard != guard)
        pass = pass->outer;
    return pass;
}

/* Whether another thread is still inside a closed guard. The caller's own passes do not count,
 * so a callback may remove itself. */
bool sdei_guard_is_draining(const struct sdei_guard *guard);
/* Waits until the guard is no longer draining: the other threads have left, or it is open again. */
void sdei_guard_wait(const struct sdei_guard *guard);

/* Waits for a moment at which no other thread is inside, even if the guard is open. */
void sdei_guard_wait_until_alone(const struct sdei_guard *guard);
