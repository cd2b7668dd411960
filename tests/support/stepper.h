/* Runs an operation one instruction at a time, with the trap flag of x86-64. A test can then put
 * an intrusion at every point of it, or measure its cost without a clock. One thread steps at a
 * time, and an intrusion runs on it, in a signal handler. */
#pragma once

#include <stdbool.h>

#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define CAN_STEP 1
#else
#define CAN_STEP 0
#endif

/* For a test that intrudes at each step in turn, whose cost is the square of the operation's
 * length. AddressSanitizer multiplies that length with checks of its own. */
#ifdef __SANITIZE_ADDRESS__
#define STEP_STRIDE 7
#else
#define STEP_STRIDE 1
#endif

/* Intrudes once, after that many instructions. Returns false if the operation was over by then. */
bool intrude_at(long step, void (*operation)(void), void (*intrusion)(void));

/* Intrudes at the start, and after each instruction that may have written to memory. After the
 * rest, another thread or a forked child would see just what it saw before. */
void intrude_at_every_state(void (*operation)(void), void (*intrusion)(void));

long count_instructions(void (*operation)(void));
