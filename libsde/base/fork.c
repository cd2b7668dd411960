#include "base/fork.h"

#include <pthread.h>
#include <unistd.h>

#include "base/back_off.h"
#include "base/hooks.h"

_Atomic uint64_t sdei_fork_state = (uint64_t)SDEI_FIRST_EPOCH << 32;
/* The process in which the forks in progress began. The forking threads store it, and
 * sdei_fork_notice() reads it on any thread. */
static _Atomic pid_t parent;
/* How many threads are holding forks off. They add and subtract, a forking thread reads it, and a
 * child clears it. */
static _Atomic int holding_off;

/* Runs in a child. Advances the epoch and clears the count of forks in progress, unless that has
 * been done already. */
static void
begin_epoch(uint64_t state)
{
    if ((uint32_t)state &&
        atomic_compare_exchange_strong(&sdei_fork_state, &state, (state | UINT32_MAX) + 1))
        atomic_store(&holding_off, 0);
}

void
sdei_fork_begin_epoch(void)
{
    begin_epoch(atomic_fetch_add(&sdei_fork_state, 1) + 1);
}

uint32_t
sdei_fork_notice(void)
{
    uint64_t state = atomic_load(&sdei_fork_state);

    if (getpid() != atomic_load(&parent))
        begin_epoch(state);
    return (uint32_t)(atomic_load(&sdei_fork_state) >> 32);
}

/* This thread adds itself to `holding_off` and then looks for a fork in progress. before_fork()
 * does the reverse, so at least one sees the other. Both waits have a time limit, because either
 * side may be running inside the other on one thread, or hold a lock that the other needs. */
void
sdei_fork_hold_off(void)
{
    sdei_fork_epoch();
    atomic_fetch_add(&holding_off, 1);
    for (unsigned attempt = 0; attempt < SDEI_BRIEF_WAIT && (uint32_t)atomic_load(&sdei_fork_state);
         attempt++) {
        sdei_fork_allow();
        sdei_back_off(attempt);
        atomic_fetch_add(&holding_off, 1);
    }
}

void
sdei_fork_allow(void)
{
    atomic_fetch_sub(&holding_off, 1);
}

static void
before_fork(void)
{
    /* An earlier fork's child handler may be making this fork, before ours has run. If so, this
     * call begins that child's epoch first. */
    sdei_fork_epoch();
    atomic_store(&parent, getpid());
    atomic_fetch_add(&sdei_fork_state, 1);
    for (unsigned attempt = 0; attempt < SDEI_BRIEF_WAIT && atomic_load(&holding_off) > 0;
         attempt++)
        sdei_back_off(attempt);
    sdei_hooks_run(SDEI_BEFORE_FORK);
}

static void
after_fork_in_parent(void)
{
    sdei_hooks_run(SDEI_IN_FORK_PARENT);
    atomic_fetch_sub(&sdei_fork_state, 1);
}

static void
after_fork_in_child(void)
{
    begin_epoch(atomic_load(&sdei_fork_state));
    sdei_hooks_run(SDEI_IN_FORK_CHILD);
}

SDEI_START_BASE static void
follow_forks(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
