#include "base/fork.h"

#include <pthread.h>
#include <unistd.h>

#include "base/back_off.h"
#include "base/hooks.h"

_Atomic uint64_t sdei_fork_state = (uint64_t)SDEI_FIRST_EPOCH << 32;
static _Atomic pid_t parent;    /* of the forks in progress; stored by the threads that make them */
static _Atomic int holding_off; /* threads count themselves in and out; a child clears it */

static void
begin_epoch(uint64_t state)
{
    if ((uint32_t)state &&
        atomic_compare_exchange_strong(&sdei_fork_state, &state, (state | UINT32_MAX) + 1))
        atomic_store(&holding_off, 0);
}

uint32_t
sdei_fork_notice(void)
{
    uint64_t state = atomic_load(&sdei_fork_state);

    if (getpid() != atomic_load(&parent))
        begin_epoch(state);
    return (uint32_t)(atomic_load(&sdei_fork_state) >> 32);
}

/* This counts itself in and then looks for a fork. A fork does the reverse, so one sees the other.
 * Both waits end, since either side may be running inside the other, or hold a lock that it needs.
 */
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
    sdei_fork_epoch(); /* this fork may be made by a child handler of an earlier one */
    atomic_store(&parent, getpid());
    atomic_fetch_add(&sdei_fork_state, 1);
    for (unsigned attempt = 0; attempt < SDEI_BRIEF_WAIT && atomic_load(&holding_off) > 0;
         attempt++)
        sdei_back_off(attempt);
}

static void
after_fork_in_parent(void)
{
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
