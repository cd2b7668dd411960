/* A gate guards something of the user's (a variable, a callback, a handler) without a lock.
 *
 * One word holds the open bit and the number of threads inside, so entering and closing are
 * totally ordered: after a close, nobody new gets in, and a wait sees everybody who did. The word
 * also holds the fork epoch of that number, so a child never waits for its parent's threads.
 * A zeroed gate is closed. Everything but the waits is signal-safe.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/lock.h"

struct sdei_gate {
    _Atomic uint64_t word;
};

/* Lives on the stack of a thread that is inside a gate. */
struct sdei_pass {
    struct sdei_gate *gate;
    struct sdei_pass *outer;
    uint32_t epoch;
};

/* Publishes whatever the caller wrote before it to those who enter. */
void sdei_gate_open(struct sdei_gate *gate);
void sdei_gate_close(struct sdei_gate *gate);

#define SDEI_GATE_OPEN (UINT64_C(1) << 31)
#define SDEI_GATE_COUNT (SDEI_GATE_OPEN - 1)
#define SDEI_GATE_EPOCH_SHIFT 32

/* Touched only by this thread and its signal handlers, which restore it. */
extern SDEI_TLS _Atomic(struct sdei_pass *) sdei_innermost_pass;

static inline uint64_t
sdei_gate_count_inside(uint64_t word, uint32_t epoch)
{
    return word >> SDEI_GATE_EPOCH_SHIFT == epoch ? word & SDEI_GATE_COUNT : 0;
}

static inline bool
sdei_gate_is_open(const struct sdei_gate *gate)
{
    return atomic_load(&gate->word) & SDEI_GATE_OPEN;
}

/* Returns false if the gate is closed. Passes are left in the reverse order of entering. */
static inline bool
sdei_gate_enter(struct sdei_gate *gate, struct sdei_pass *pass)
{
    uint32_t epoch = sdei_fork_epoch();
    uint64_t word = atomic_load(&gate->word);
    uint64_t entered;

    do {
        if (!(word & SDEI_GATE_OPEN))
            return false;
        entered = (uint64_t)epoch << SDEI_GATE_EPOCH_SHIFT | SDEI_GATE_OPEN |
                  (sdei_gate_count_inside(word, epoch) + 1);
    } while (!atomic_compare_exchange_weak(&gate->word, &word, entered));

    *pass = (struct sdei_pass){gate, SDEI_LOAD(&sdei_innermost_pass), epoch};
    atomic_signal_fence(memory_order_seq_cst);
    SDEI_STORE(&sdei_innermost_pass, pass);
    return true;
}

static inline void
sdei_gate_leave(struct sdei_pass *pass)
{
    SDEI_STORE(&sdei_innermost_pass, pass->outer);
    if (pass->epoch == sdei_fork_epoch())
        atomic_fetch_sub(&pass->gate->word, 1);
}

/* This thread's innermost pass through the gate, or NULL. */
static inline struct sdei_pass *
sdei_gate_own_pass(const struct sdei_gate *gate)
{
    struct sdei_pass *pass = SDEI_LOAD(&sdei_innermost_pass);

    while (pass && pass->gate != gate)
        pass = pass->outer;
    return pass;
}

/* Whether another thread is still inside a closed gate. The caller's own passes do not count,
 * so a callback may remove itself. */
bool sdei_gate_is_draining(const struct sdei_gate *gate);
void sdei_gate_wait(const struct sdei_gate *gate);

/* Waits for a moment at which no other thread is inside, even if the gate is open. */
void sdei_gate_wait_until_alone(const struct sdei_gate *gate);
