#include "launch/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "protocol/clock.h"
#include "util/fail.h"
#include "util/memory.h"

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
    witness_introduce(&child->relay.witness, pid);
    relay_disregard_witness(&child->relay, pid);
}

int
child_release(struct child *child)
{
    int cause = 0;

    if (write(child->go, "", 1) != 1 || read(child->failure, &cause, sizeof cause) < 0)
        cause = errno;
    close(child->go);
    close(child->failure);
    if (cause)
        child_wait(child, NO_DEADLINE);
    return cause;
}

bool
child_wait(struct child *child, int64_t deadline)
{
    int status;

    do {
        relay_follow_stop(&child->relay, child->pid);
        relay_wait(&child->relay, child->pid, deadline);
        if (waitpid(child->pid, &status, WNOHANG) == child->pid) {
            child->fatal_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
            child->status =
                child->fatal_signal ? EXIT_SIGNAL_BASE + child->fatal_signal : WEXITSTATUS(status);
            return true;
        }
    } while (monotonic_now() < deadline);
    return false;
}

/* A process whose main thread has left is a zombie too, but has other threads. */
static bool
has_gone(pid_t pid)
{
    char *path = new_text("/proc/%d/status", (int)pid), line[256];
    FILE *status = fopen(path, "re");
    bool is_zombie = false, is_alone = false;

    while (status && fgets(line, sizeof line, status)) {
        is_zombie |= !strncmp(line, "State:\tZ", strlen("State:\tZ"));
        is_alone |= !strcmp(line, "Threads:\t1\n");
    }
    if (status)
        fclose(status);
    free(path);
    return status ? is_zombie && is_alone : kill(pid, 0) != 0 && errno == ESRCH;
}

/* The descriptor only ends the wait early. Without one, as before Linux 5.3, poll just sleeps. */
bool
child_wait_for_orphan(pid_t pid, int64_t deadline)
{
    struct pollfd process = {(int)syscall(SYS_pidfd_open, pid, 0), POLLIN, 0};
    int64_t now = monotonic_now();
    struct timespec timeout = as_timespec(deadline > now ? deadline - now : 0);
    bool has_ended = has_gone(pid) || ppoll(&process, 1, &timeout, NULL) > 0;

    if (process.fd >= 0)
        close(process.fd);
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
