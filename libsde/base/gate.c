#include "base/gate.h"

SDEI_TLS _Atomic(struct sdei_pass *) sdei_innermost_pass;

void
sdei_gate_open(struct sdei_gate *gate)
{
    atomic_fetch_or(&gate->word, SDEI_GATE_OPEN);
}

void
sdei_gate_close(struct sdei_gate *gate)
{
    atomic_fetch_and(&gate->word, ~SDEI_GATE_OPEN);
}

static bool
has_others_inside(const struct sdei_gate *gate, uint64_t word)
{
    uint32_t epoch = sdei_fork_epoch();
    uint64_t own = 0;

    for (const struct sdei_pass *pass = SDEI_LOAD(&sdei_innermost_pass); pass; pass = pass->outer)
        own += pass->gate == gate && pass->epoch == epoch;
    return sdei_gate_count_inside(word, epoch) > own;
}

bool
sdei_gate_is_draining(const struct sdei_gate *gate)
{
    uint64_t word = atomic_load(&gate->word);

    return !(word & SDEI_GATE_OPEN) && has_others_inside(gate, word);
}

void
sdei_gate_wait_until_alone(const struct sdei_gate *gate)
{
    for (unsigned attempt = 0; has_others_inside(gate, atomic_load(&gate->word)); attempt++)
        sdei_back_off(attempt);
}

void
sdei_gate_wait(const struct sdei_gate *gate)
{
    for (unsigned attempt = 0; sdei_gate_is_draining(gate); attempt++)
        sdei_back_off(attempt);
}
