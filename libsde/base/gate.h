/* A gate guards something of the user's (a variable, a callback, a handler) without a lock.
 *
 * One word holds the open bit and the number of threads inside, so entering and closing are
 * totally ordered: after a close, nobody new gets in, and a wait sees everybody who did. The word
 * also holds the fork epoch of that number, so a child never waits for its parent's threads.
 * A zeroed gate is closed. Everything but sdei_gate_wait() is signal-safe.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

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
bool sdei_gate_is_open(const struct sdei_gate *gate);

/* Returns false if the gate is closed. Passes are left in the reverse order of entering. */
bool sdei_gate_enter(struct sdei_gate *gate, struct sdei_pass *pass);
void sdei_gate_leave(struct sdei_pass *pass);

/* This thread's innermost pass through the gate, or NULL. */
struct sdei_pass *sdei_gate_own_pass(const struct sdei_gate *gate);

/* Whether another thread is still inside a closed gate. The caller's own passes do not count,
 * so a callback may remove itself. */
bool sdei_gate_is_draining(const struct sdei_gate *gate);
void sdei_gate_wait(const struct sdei_gate *gate);
