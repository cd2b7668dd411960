/* The agent's thread. It samples what sdetool cannot read from outside, and calls callbacks for
 * other threads, which may hold a lock that a callback needs. It takes no signal, and never keeps
 * the process alive. */
#pragma once

#include <stdbool.h>

/* Call at load. */
void worker_init(void);

/* Starts the thread, unless it is running. */
void worker_start(void);

/* Has the selected callbacks called for their final values, if there are any. Returns false if one
 * has not returned in two seconds. */
bool worker_call_finally(void);

/* From now on the program's callbacks are left alone: its destructors are about to run. */
void worker_retire_callbacks(void);

/* A child must know what the callbacks stood at, and cannot safely ask them itself. These three are
 * the fork handlers. */
void worker_before_fork(void);
void worker_after_fork(void);
void worker_forget_parent(void);
