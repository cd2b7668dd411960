/* Call stacks. Each different one is a block in the arena, where the events that it stands for are
 * summed. All but stacks_start() may run in a signal handler, and none calls malloc. */
#pragma once

#include "layout/services.h"
#include "protocol/format.h"

/* Returns false if memory is out. */
bool stacks_start(const struct sdei_services *services);

/* Gets a stack's block, and the return address of each of its frames. */
typedef void stack_user(struct sdei_stack *stack, const uintptr_t *addresses, void *argument);

/* Calls `use` with this thread's stack from `address` upward, unless memory is out. A stack that
 * could not be kept has no frames. */
void stacks_take(const void *address, stack_user *use, void *argument);

/* An sdei_sampler. */
void stacks_sample(void *address, uint64_t weight);
