/* The agent's thread. It samples what sdetool cannot read from outside, and calls callbacks for
 * other threads, which may hold a lock that a callback needs. It takes no signal, and never keeps
 * the process alive. */
#pragma once

#include <stdbool.h>

/* Call at load. */
void worker_init(void);

/* Starts the thread, unless it is running. Not for a signal handler. */
void worker_start(void);

/* Ends the thread, at the exit. */
void worker_stop(void);

/* Has the selected callbacks called for their final values, if there are any. Returns false if one
 * has not returned in two seconds. */
bool worker_call_finally(void);

/* The process will die of this signal within seconds, even if this thread hangs. So it may start
 * the worker though it is in a signal handler, as long as that signal stays unblocked. */
void worker_allow_hanging(int fatal_signal);

/* From now on the program's callbacks are left alone: its destructors are about to run. */
void worker_retire_callbacks(void);

/* A child must know what the callbacks stood at, and cannot safely ask them itself. These three are
 * the fork handlers. */
void worker_before_fork(void);
void worker_after_fork(void);
void worker_forget_parent(void);
