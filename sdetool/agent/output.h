/* The agent's settings and its file, with the lock that guards the agent's shared state. */
#pragma once

#include "protocol/writer.h"

/* Constant once the agent has started. */
struct agent_settings {
    int64_t epoch, interval;
    char **patterns; /* the last is NULL */
    char **marks;
    const char *profile;
    bool defines_all, calls_callbacks;
};

extern struct agent_settings settings;
extern struct writer output; /* guarded by the lock */

/* Returns false if this process is not being measured. */
bool output_start(void);

void output_lock(void);
void output_unlock(void);

/* Whether this thread holds the lock: a signal handler or an instrumented malloc has come in. */
bool output_is_locked_here(void);

/* The caller holds the lock. The first failure is reported to the tool. */
void output_flush(void);
void output_report_error(const char *subject, const char *cause);
