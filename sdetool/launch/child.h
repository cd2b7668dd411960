/* Running the measured command, with the terminal's signals left to it. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define NO_DEADLINE INT64_MAX

struct child {
    pid_t pid;
    int go, failure;  /* pipes: to start it, and to hear why it could not be run */
    int status;       /* as a shell would give it, once it has ended */
    int fatal_signal; /* or 0 */
    int owed_signal;  /* sent to us, and perhaps not to the command */
    int64_t owed_since;
};

/* Forks a child that waits before it runs the command, so that it can be prepared for. */
void child_create(struct child *child, char *const *command);

/* Returns 0 once the command is running, or the errno of why it cannot. */
int child_release(struct child *child);

/* Returns true once the command has ended, or false at the deadline, on the monotonic clock. */
bool child_wait(struct child *child, int64_t deadline);
