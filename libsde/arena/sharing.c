#include "arena/sharing.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "base/back_off.h"
#include "base/hooks.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/thread_id.h"

#define LEAVING (UINT32_C(1) << 31) /* a phase, together with the id of the thread that leaves */

static _Atomic uint32_t unshared = SDEI_STEADY;
/* How many forks in progress have saved the counts. The threads that fork change it, and a child
 * reads it, since its phase is wiped. */
static _Atomic uint32_t saved_forks;

_Atomic(_Atomic uint32_t *) sdei_sharing_phase = &unshared;

bool
sdei_sharing_begin(void)
{
    _Atomic uint32_t *phase = sdei_alloc_wiped(sizeof *phase);

    if (phase) {
        atomic_init(phase, SDEI_STEADY);
        atomic_store(&sdei_sharing_phase, phase);
    }
    return phase;
}

bool
sdei_sharing_has_begun(void)
{
    return atomic_load(&sdei_sharing_phase) != &unshared;
}

bool
sdei_sharing_is_parent(void)
{
    return !(atomic_load(atomic_load(&sdei_sharing_phase)) & LEAVING);
}

bool
sdei_sharing_was_prepared(void)
{
    return atomic_load(&saved_forks);
}

/* If no fork handler has saved the counts, the best that there is, is what the parent has now. */
static void
leave(void)
{
    int saved_errno = errno;

    if (sdei_sharing_has_begun() && !sdei_sharing_was_prepared())
        sdei_hooks_run(SDEI_SAVING_FOR_CHILD);
    if (sdei_sharing_has_begun())
        sdei_hooks_run(SDEI_LEAVING_ARENA);
    sdei_hooks_run(SDEI_DISOWNING_COUNTS);
    atomic_store(&saved_forks, 0);
    errno = saved_errno;
}

void
sdei_sharing_disown_later(void)
{
    atomic_store(&unshared, SDEI_INHERITED);
}

/* A private arena's phase is not wiped, so it may name a thread that a fork has left behind. */
static bool
is_lost(uint32_t leaver)
{
    return sdei_thread_id_is_gone(getpid(), (pid_t)(leaver & ~LEAVING));
}

static void
try_to_leave(_Atomic uint32_t *phase, uint32_t seen, uint32_t ours)
{
    sigset_t mask = sdei_block_signals();

    if (atomic_compare_exchange_strong(phase, &seen, ours)) {
        leave();
        atomic_store(phase, SDEI_STEADY);
    }
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

/* The child may have started other threads before it first used libsde, and those wait here. */
void
sdei_sharing_settle(void)
{
    _Atomic uint32_t *phase = atomic_load(&sdei_sharing_phase);

    for (uint32_t attempt = 0, seen;
         (seen = atomic_load(phase)) == SDEI_INHERITED || (seen & LEAVING);) {
        uint32_t ours = LEAVING | (uint32_t)sdei_thread_id();

        if (seen == ours)
            return;
        if (seen == SDEI_INHERITED || is_lost(seen))
            try_to_leave(phase, seen, ours);
        else
            sdei_back_off(attempt++);
    }
}

void
sdei_sharing_before_fork(void)
{
    if (!sdei_sharing_has_begun())
        return;
    sdei_sharing_notice_fork();
    atomic_fetch_add(atomic_load(&sdei_sharing_phase), 1);
    atomic_fetch_add(&saved_forks, 1);
    sdei_hooks_run(SDEI_SAVING_FOR_CHILD);
}

void
sdei_sharing_in_parent(void)
{
    if (!atomic_load(&saved_forks))
        return;
    atomic_fetch_sub(&saved_forks, 1);
    atomic_fetch_sub(atomic_load(&sdei_sharing_phase), 1);
}

/* The last store is for kernels before 4.14, which wipe nothing. */
void
sdei_sharing_in_child(void)
{
    /* The parent may have had a disowning ahead of it, or one begun by a thread that is lost. */
    atomic_store(&unshared, SDEI_STEADY);
    if (atomic_load(&saved_forks))
        atomic_store(atomic_load(&sdei_sharing_phase), SDEI_INHERITED);
    sdei_sharing_notice_fork();
}

SDEI_HOOK(SDEI_START_BASE, SDEI_BEFORE_FORK, sdei_sharing_before_fork)
SDEI_HOOK(SDEI_START_BASE, SDEI_IN_FORK_PARENT, sdei_sharing_in_parent)
SDEI_HOOK(SDEI_START_BASE, SDEI_IN_FORK_CHILD, sdei_sharing_in_child)
