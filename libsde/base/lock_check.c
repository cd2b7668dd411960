#include "base/lock_check.h"

#ifdef SDEI_CHECK_LOCKS

#include <signal.h>
#include <stdbool.h>
#include <string.h>

#include "base/compiler.h"

/* For each rank, how many locks this thread holds, and its signal mask when it took the first. Only
 * the thread and its signal handlers touch this, and a handler restores what it changes. */
static SDEI_TLS struct {
    _Atomic unsigned count[SDEI_RANK_COLLECTOR + 1];
    _Atomic unsigned long blocked_signals[SDEI_RANK_COLLECTOR + 1]; /* one bit for each signal */
} held;

static unsigned long
blocked_signals(void)
{
    sigset_t mask = {0};
    unsigned long bits;

    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    memcpy(&bits, &mask, sizeof bits);
    return bits;
}

/* Aborts if this thread holds a lock of rank `first` or later. A signal handler may interrupt a
 * thread that holds any lock, and that breaks no rule. A handler runs with a different signal mask,
 * so locks that were taken under another mask are ignored. */
static void
require_none_from(enum sdei_lock_rank first, const char *action)
{
    for (size_t rank = first; rank < SDEI_COUNT_OF(held.count); rank++) {
        if (held.count[rank] && held.blocked_signals[rank] == blocked_signals()) {
            dprintf(STDERR_FILENO, "libsde: %s under a lock of rank %zu\n", action, rank);
            abort();
        }
    }
}

void
sdei_check_rank(enum sdei_lock_rank rank)
{
    require_none_from(rank, "waiting for a lock that does not rank higher");
}

void
sdei_check_locked(enum sdei_lock_rank rank)
{
    unsigned long blocked = blocked_signals();

    if (held.count[rank]++ == 0)
        held.blocked_signals[rank] = blocked;
}

void
sdei_check_unlocking(enum sdei_lock_rank rank)
{
    if (held.count[rank] == 1)
        held.blocked_signals[rank] = ~0UL; /* matches no real mask: SIGKILL cannot be blocked */
    held.count[rank]--;
}

void
sdei_check_call_out(const char *callee)
{
    require_none_from(SDEI_RANK_REGISTRY, callee);
}

#endif
