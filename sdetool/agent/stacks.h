/* The call stacks that `sdetool profile` samples, with how many events each stands for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool stacks_start(void);

/* Charges the stack from `address` upward. It takes no lock of ours, and never allocates. */
void stacks_sample(const void *address, uint64_t weight);

/* The caller of these two holds the lock. */
void stacks_write(void);
void stacks_disown_inheritance(void);
