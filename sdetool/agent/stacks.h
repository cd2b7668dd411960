/* Call stacks. Each different one is a block in the arena, where the events that it stands for are
 * summed. All but stacks_start() may run in a signal handler, and none calls malloc. */
#pragma once

#include "layout/services.h"
#include "protocol/format.h"

/* Returns false if memory is out. */
bool stacks_start(const struct sdei_services *services);

/* Return addresses, the innermost first. */
struct backtrace {
    size_t depth;
    uintptr_t addresses[MAX_STACK_DEPTH];
};

/* Returns the block for this thread's stack from `address` upward, or NULL if memory is out. */
struct sdei_stack *stacks_take(const void *address, struct backtrace *backtrace);

/* An sdei_sampler. */
void stacks_sample(void *address, uint64_t weight);
