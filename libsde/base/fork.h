/* Telling the child of a fork from its parent.
 *
 * libsde holds no lock across a fork, because the host's own fork handlers would then run under
 * it. So a child may inherit a lock or a guard from a thread that it does not have. Each of those
 * records the epoch in which it was taken, and the epoch changes in the child.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/compiler.h"

enum {
    SDEI_FIRST_EPOCH = 1, /* that of a process that is not the child of a fork */
};

/* The epoch in the high half, and the number of forks in progress in the low half. Our fork
 * handlers write it, and so does sdei_fork_notice(). */
extern _Atomic uint64_t sdei_fork_state;

/* The epoch while a fork is in progress, when we may be in a child handler that runs before ours.
 */
uint32_t sdei_fork_notice(void);

/* Never 0. Signal-safe. */
static inline uint32_t
sdei_fork_epoch(void)
{
    uint64_t state = SDEI_LOAD(&sdei_fork_state);

    return SDEI_UNLIKELY((uint32_t)state) ? sdei_fork_notice() : (uint32_t)(state >> 32);
}

/* Between these two, a fork on another thread waits, though for a tenth of a second at most. They
 * go round calls that take a lock of glibc's which a child would inherit as held. */
void sdei_fork_hold_off(void);
void sdei_fork_allow(void);

/* A child sees each lost thread's stores up to some instruction. This keeps the compiler from
 * moving stores across it, so that such a child finds them in the order written. */
#define SDEI_IN_ORDER() atomic_signal_fence(memory_order_seq_cst)
