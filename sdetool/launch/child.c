#include "launch/child.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "protocol/clock.h"
#include "util/fail.h"
#include "util/process.h"

/* The headers of Linux before 5.3 lack this number, which x86, Arm and POWER share. */
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

enum {
    WAITER_STACK_BYTES = 1 << 20,
};

void
child_hold_signals(struct child *child)
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &child->first_mask);
    child->first_on_sigchld = signal(SIGCHLD, SIG_DFL);
}

void
child_create(struct child *child, char *const *command)
{
    int go[2], failure[2];
    char byte;
    pid_t pid = pipe2(go, O_CLOEXEC) == 0 && pipe2(failure, O_CLOEXEC) == 0 ? fork() : -1;

    if (pid < 0)
        fail(EXIT_CANNOT_RUN, "cannot start a process: %s", strerror(errno));
    if (pid == 0) {
        close(go[1]);
        if (read(go[0], &byte, 1) != 1)
            _exit(EXIT_CANNOT_RUN);
        signal(SIGCHLD, child->first_on_sigchld);
        sigprocmask(SIG_SETMASK, &child->first_mask, NULL);
        execvp(command[0], command);

        int cause = errno;

        _exit(write(failure[1], &cause, sizeof cause) < 0 ? EXIT_FAILURE : EXIT_CANNOT_RUN);
    }
    close(go[0]);
    close(failure[1]);
    child->pid = pid;
    child->go = go[1];
    child->failure = failure[0];
    relay_introduce(&child->relay, pid);
}

static void *
relay_until_the_end(void *argument)
{
    struct child *child = argument;
    int status;

    for (;; relay_wait(&child->relay)) {
        if (waitpid(child->pid, &status, WNOHANG | WUNTRACED) != child->pid)
            continue;
        if (!WIFSTOPPED(status))
            break;
        relay_follow_stop(&child->relay, WSTOPSIG(status));
    }
    child->fatal_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    child->status =
        child->fatal_signal ? EXIT_SIGNAL_BASE + child->fatal_signal : WEXITSTATUS(status);
    relay_note_last_signals(&child->relay);
    close(child->has_ended[1]);
    return NULL;
}

int
child_release(struct child *child)
{
    pthread_attr_t attributes;

    /* The default is `ulimit -s`, which jobs often raise far enough to exhaust `ulimit -v`. */
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WAITER_STACK_BYTES);

    int cause = pipe2(child->has_ended, O_CLOEXEC) == 0
                    ? pthread_create(&child->waiter, &attributes, relay_until_the_end, child)
                    : errno;

    pthread_attr_destroy(&attributes);
    if (cause)
        fail(EXIT_CANNOT_RUN, "cannot start a thread: %s", strerror(cause));
    /* The pipe is broken if a signal has killed the child already, and its status will say so. */
    if (write(child->go, "", 1) == 1 && read(child->failure, &cause, sizeof cause) < 0)
        cause = errno;
    close(child->go);
    close(child->failure);
    if (cause)
        child_wait(child, NO_DEADLINE);
    return cause;
}

static bool
is_ready_by(int descriptor, int64_t deadline)
{
    return wait_for_either(descriptor, &(struct pollfd){.fd = -1}, deadline);
}

void
child_watch(const struct child *child, struct pollfd *input, int64_t deadline)
{
    wait_for_either(child->has_ended[0], input, deadline);
}

bool
child_wait(struct child *child, int64_t deadline)
{
    while (!is_ready_by(child->has_ended[0], deadline))
        if (monotonic_now() >= deadline)
            return false;
    pthread_join(child->waiter, NULL);
    close(child->has_ended[0]);
    return true;
}

/* The descriptor only ends the wait early. Without one, as before Linux 5.3, poll just sleeps. */
bool
child_wait_for_orphan(pid_t pid, int64_t deadline)
{
    int process = (int)syscall(SYS_pidfd_open, pid, 0);
    bool has_ended = process_state(pid) == PROCESS_GONE || is_ready_by(process, deadline);

    if (process >= 0)
        close(process);
    return has_ended;
}

void
child_finish(struct child *child)
{
    sigset_t only;

    relay_free(&child->relay);
    if (child->fatal_signal != SIGINT || !child->relay.has_seen_ctrl_c)
        return;
    fflush(NULL);
    signal(SIGINT, SIG_DFL);
    raise(SIGINT);
    sigemptyset(&only);
    sigaddset(&only, SIGINT);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
}
