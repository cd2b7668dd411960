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

/* The slow path of sdei_fork_epoch(), for when a fork is in progress. The caller may already be in
 * the child, in a fork handler that runs before ours. If so, this begins the new epoch. */
uint32_t sdei_fork_notice(void);

/* Returns the present fork epoch, which is never 0. Signal-safe. */
static inline uint32_t
sdei_fork_epoch(void)
{
    uint64_t state = SDEI_LOAD(&sdei_fork_state);

    return SDEI_UNLIKELY((uint32_t)state) ? sdei_fork_notice() : (uint32_t)(state >> 32);
}

/* Between these two calls, which may be on different threads, a fork waits, though only for about a
 * tenth of a second. Put them around whatever takes a lock inside glibc or a sanitizer, which a
 * child would otherwise inherit as held. */
void sdei_fork_hold_off(void);
void sdei_fork_allow(void);

/* A fork's child sees each lost thread's stores up to some arbitrary instruction. This keeps the
 * compiler from reordering stores, so a child that sees one made after it also sees those made
 * before it. */
#define SDEI_IN_ORDER() atomic_signal_fence(memory_order_seq_cst)

/* For the child of a fork that ran no fork handlers. */
void sdei_fork_begin_epoch(void);
