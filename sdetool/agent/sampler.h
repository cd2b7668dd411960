/* The agent's thread. It samples on schedule, and does for other threads what might block them:
 * a callback may need a lock that they hold, and a signal handler may have interrupted anything. */
#pragma once

#include <stdbool.h>

enum sampler_task {
    TASK_CALL_CALLBACKS = 1,
    TASK_CALL_CALLBACKS_FINALLY = 2,
    TASK_FINISH = 4,
    TASK_UNFINISH = 8, /* the process goes on after all */
};

/* Call on the main thread: at load, and in a fork's child. */
void sampler_init(void);

/* Starts the thread, unless it is running. */
void sampler_start(void);
bool sampler_is_running(void);

/* Has the thread do a task. Returns false if it is stuck in a callback, or takes too long. */
bool sampler_ask(enum sampler_task task);

/* Writes the values so far on the calling thread, calling no callback. */
void sampler_save(void);

/* Writes the final values on the calling thread. Sampling goes on, as an exec may fail. */
void sampler_finish(void);

/* From now on the program's callbacks are left alone: its destructors are about to run. */
void sampler_retire_callbacks(void);
bool sampler_may_call_callbacks(void);
