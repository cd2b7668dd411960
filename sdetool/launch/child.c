#include "launch/child.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "protocol/clock.h"
#include "util/fail.h"

/* A signal for the whole process group has reached the command already, and should not come
 * twice. So one is passed on only if the command is still there this much later. */
#define FORWARDING_DELAY (500 * NANOSECONDS_PER_MILLISECOND)

static sigset_t
awaited_signals(void)
{
    static const int numbers[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        sigaddset(&set, numbers[i]);
    return set;
}

void
child_create(struct child *child, char *const *command)
{
    sigset_t blocked = awaited_signals(), before;
    int go[2], failure[2];
    char byte;

    sigaddset(&blocked, SIGPIPE); /* a failed write is then an error to report */
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, &before);

    void (*on_child)(int) = signal(SIGCHLD, SIG_DFL);
    pid_t pid = pipe2(go, O_CLOEXEC) == 0 && pipe2(failure, O_CLOEXEC) == 0 ? fork() : -1;

    if (pid < 0)
        fail(EXIT_CANNOT_RUN, "cannot start a process: %s", strerror(errno));
    if (pid == 0) {
        close(go[1]);
        if (read(go[0], &byte, 1) != 1)
            _exit(EXIT_CANNOT_RUN);
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &before, NULL);
        execvp(command[0], command);

        int cause = errno;

        _exit(write(failure[1], &cause, sizeof cause) < 0 ? EXIT_FAILURE : EXIT_CANNOT_RUN);
    }
    close(go[0]);
    close(failure[1]);
    *child = (struct child){.pid = pid, .go = go[1], .failure = failure[0]};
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

static void
note_signal(struct child *child, const siginfo_t *details)
{
    if (details->si_signo == SIGUSR1 || details->si_signo == SIGUSR2) {
        kill(child->pid, details->si_signo);
    } else if (details->si_signo != SIGCHLD && details->si_code != SI_KERNEL &&
               !child->owed_signal) {
        child->owed_signal = details->si_signo; /* SI_KERNEL is the terminal, which tells both */
        child->owed_since = monotonic_now();
    }
}

bool
child_wait(struct child *child, int64_t deadline)
{
    const sigset_t awaited = awaited_signals();
    siginfo_t details;
    int status;

    while (waitpid(child->pid, &status, WNOHANG) != child->pid) {
        int64_t now = monotonic_now();
        int64_t forwarding =
            child->owed_signal ? child->owed_since + FORWARDING_DELAY : NO_DEADLINE;

        if (now >= deadline)
            return false;
        if (now >= forwarding) {
            kill(child->pid, child->owed_signal);
            child->owed_signal = 0;
            continue;
        }

        struct timespec timeout =
            as_timespec((deadline < forwarding ? deadline : forwarding) - now);

        if (sigtimedwait(&awaited, &details, &timeout) > 0)
            note_signal(child, &details);
    }
    child->fatal_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    child->status =
        child->fatal_signal ? EXIT_SIGNAL_BASE + child->fatal_signal : WEXITSTATUS(status);
    return true;
}
