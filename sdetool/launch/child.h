/* Running the measured command, with its signals as they would be without sdetool. */
#pragma once

#include <poll.h>
#include <pthread.h>

#include "launch/relay.h"
#include "launch/wait.h"

struct child {
    pid_t pid;
    int go, failure;  /* pipes: to start it, and to hear why it could not be run */
    int status;       /* as a shell would give it, once it has ended */
    int fatal_signal; /* or 0 */
    /* A thread relays signals and waits for the command, so that sampling and printing delay
     * neither. It alone uses `relay`, `status` and `fatal_signal` until it closes `has_ended`. */
    struct relay relay;
    pthread_t waiter;
    int has_ended[2];    /* a pipe */
    sigset_t first_mask; /* these two are sdetool's own, for the command to inherit */
    sighandler_t first_on_sigchld;
};

/* Call first. From here on no catchable signal ends sdetool, and a failed write is an error. */
void child_hold_signals(struct child *child);

/* Forks a child that waits before it runs the command, so that it can be prepared for. The relay
 * has been started. */
void child_create(struct child *child, char *const *command);

/* Returns 0 once the command is running, or the errno of why it cannot. */
int child_release(struct child *child);

/* Returns true once the command has ended, or false at the deadline, on the monotonic clock. */
bool child_wait(struct child *child, int64_t deadline);

/* Waits for the command's end, the deadline or `input`, and takes note of none of them. */
void child_watch(const struct child *child, struct pollfd *input, int64_t deadline);

/* The same as child_wait(), for a command that is not our child. It never reaps it. */
bool child_wait_for_orphan(pid_t pid, int64_t deadline);

/* Call last. If Ctrl-C has killed the command, it ends sdetool in the same way, since only that
 * makes a shell stop its loop or script. */
void child_finish(struct child *child);
