#include "base/guard.h"

SDEI_TLS _Atomic(struct sdei_pass *) sdei_innermost_pass;

void
sdei_guard_open(struct sdei_guard *guard)
{
    atomic_fetch_or(&guard->word, SDEI_GUARD_OPEN);
}

void
sdei_guard_close(struct sdei_guard *guard)
{
    atomic_fetch_and(&guard->word, ~SDEI_GUARD_OPEN);
}

static bool
has_others_inside(const struct sdei_guard *guard, uint64_t word)
{
    uint32_t epoch = sdei_fork_epoch();
    uint64_t own = 0;

    for (const struct sdei_pass *pass = SDEI_LOAD(&sdei_innermost_pass); pass; pass = pass->outer)
        own += pass->guard == guard && pass->epoch == epoch;
    return sdei_guard_count_inside(word, epoch) > own;
}

bool
sdei_guard_is_draining(const struct sdei_guard *guard)
{
    uint64_t word = atomic_load(&guard->word);

    return !(word & SDEI_GUARD_OPEN) && has_others_inside(guard, word);
}

void
sdei_guard_wait_until_alone(const struct sdei_guard *guard)
{
    for (unsigned attempt = 0; has_others_inside(guard, atomic_load(&guard->word)); attempt++)
        sdei_back_off(attempt);
}

void
sdei_guard_wait(const struct sdei_guard *guard)
{
    for (unsigned attempt = 0; sdei_guard_is_draining(guard); attempt++)
        sdei_back_off(attempt);
}
