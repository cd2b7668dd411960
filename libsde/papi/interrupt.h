/* libpapi runs a handler only on the thread that armed it. A signal gets us onto that thread. */
#pragma once

#include <sys/types.h>
#include <ucontext.h>

/* Runs `handler`, which is the same every time, in a signal handler on the thread. The first call
 * takes a real-time signal that the program is not using. Signal-safe. */
void sdei_interrupt_send(pid_t thread, void (*handler)(ucontext_t *context));
