#include "base/gate.h"

#include <stddef.h>

#include "base/lock.h"

#define OPEN_BIT (UINT64_C(1) << 31)
#define COUNT_MASK (OPEN_BIT - 1)
#define EPOCH_SHIFT 32

/* Touched only by this thread and its signal handlers, which restore it. */
static SDEI_TLS _Atomic(struct sdei_pass *) innermost_pass;

static uint64_t
count_inside(uint64_t word, uint32_t epoch)
{
    return word >> EPOCH_SHIFT == epoch ? word & COUNT_MASK : 0;
}

void
sdei_gate_open(struct sdei_gate *gate)
{
    atomic_fetch_or(&gate->word, OPEN_BIT);
}

void
sdei_gate_close(struct sdei_gate *gate)
{
    atomic_fetch_and(&gate->word, ~OPEN_BIT);
}

bool
sdei_gate_is_open(const struct sdei_gate *gate)
{
    return atomic_load(&gate->word) & OPEN_BIT;
}

bool
sdei_gate_enter(struct sdei_gate *gate, struct sdei_pass *pass)
{
    uint32_t epoch = SDEI_LOAD(&sdei_fork_epoch);
    uint64_t word = atomic_load(&gate->word);
    uint64_t entered;

    do {
        if (!(word & OPEN_BIT))
            return false;
        entered = (uint64_t)epoch << EPOCH_SHIFT | OPEN_BIT | (count_inside(word, epoch) + 1);
    } while (!atomic_compare_exchange_weak(&gate->word, &word, entered));

    *pass = (struct sdei_pass){gate, SDEI_LOAD(&innermost_pass), epoch};
    atomic_signal_fence(memory_order_seq_cst);
    SDEI_STORE(&innermost_pass, pass);
    return true;
}

void
sdei_gate_leave(struct sdei_pass *pass)
{
    SDEI_STORE(&innermost_pass, pass->outer);
    if (pass->epoch == SDEI_LOAD(&sdei_fork_epoch))
        atomic_fetch_sub(&pass->gate->word, 1);
}

struct sdei_pass *
sdei_gate_own_pass(const struct sdei_gate *gate)
{
    struct sdei_pass *pass = SDEI_LOAD(&innermost_pass);

    while (pass && pass->gate != gate)
        pass = pass->outer;
    return pass;
}

bool
sdei_gate_is_draining(const struct sdei_gate *gate)
{
    uint32_t epoch = SDEI_LOAD(&sdei_fork_epoch);
    uint64_t word = atomic_load(&gate->word);
    uint64_t own = 0;

    for (const struct sdei_pass *pass = SDEI_LOAD(&innermost_pass); pass; pass = pass->outer)
        own += pass->gate == gate && pass->epoch == epoch;
    return !(word & OPEN_BIT) && count_inside(word, epoch) > own;
}

void
sdei_gate_wait(const struct sdei_gate *gate)
{
    for (unsigned attempt = 0; sdei_gate_is_draining(gate); attempt++)
        sdei_back_off(attempt);
}
