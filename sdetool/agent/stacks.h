/* The call stacks that `sdetool profile` samples. Each is a block in the arena, where the events
 * that it stands for are summed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool stacks_start(void);

/* Charges the stack from `address` upward. It takes no lock of ours, and never calls malloc. */
void stacks_sample(const void *address, uint64_t weight);

/* For a fork's child. */
void stacks_forget_parent(void);
