#include "launch/witness.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "protocol/clock.h"
#include "util/fail.h"

#define TITLE "sde-witness"

/* A signal for everything that is called sdetool must pass the witness by. */
static void
change_title(void)
{
    FILE *arguments = fopen("/proc/self/cmdline", "re");
    size_t size = 0;

    while (arguments && getc(arguments) != EOF)
        size++;
    if (arguments)
        fclose(arguments);
    strncpy(program_invocation_name, TITLE, size ? size - 1 : 0);
    prctl(PR_SET_NAME, TITLE);
}

/* Returns the command's pid, or 0, once sdetool has gone. */
static pid_t
report_signals(int orders, int reports)
{
    sigset_t all;
    struct signalfd_siginfo details;
    pid_t command = 0;

    sigfillset(&all);

    struct pollfd sources[] = {{orders, POLLIN, 0}, {signalfd(-1, &all, SFD_NONBLOCK), POLLIN, 0}};

    while (poll(sources, 2, -1) < 0 || !sources[0].revents ||
           read(orders, &command, sizeof command) > 0) {
        while (read(sources[1].fd, &details, sizeof details) > 0) {
            struct sighting sighting = {details.ssi_signo, monotonic_now()};

            if (write(reports, &sighting, sizeof sighting) < 0)
                break;
        }
    }
    return command;
}

void
witness_start(struct witness *witness, void (*take_over)(void *user, pid_t command), void *user)
{
    int orders[2], reports[2];
    pid_t pid =
        pipe2(orders, O_CLOEXEC) == 0 && pipe2(reports, O_CLOEXEC | O_NONBLOCK) == 0 ? fork() : -1;

    if (pid < 0) {
        int cause = errno;

        take_over(user, 0);
        fail(EXIT_CANNOT_RUN, "cannot start a process: %s", strerror(cause));
    }
    close(pid ? orders[0] : orders[1]);
    close(pid ? reports[1] : reports[0]);
    if (pid == 0) {
        int nothing = open("/dev/null", O_RDWR);

        change_title();
        dup2(nothing, STDIN_FILENO);
        dup2(nothing, STDOUT_FILENO);
        take_over(user, report_signals(orders[0], reports[1]));
        _exit(EXIT_SUCCESS);
    }
    *witness = (struct witness){pid, getpgrp(), orders[1], reports[0]};
}

void
witness_introduce(const struct witness *witness, pid_t command)
{
    if (write(witness->orders, &command, sizeof command) < 0)
        warning("warning: the witness has gone, so a signal may reach the command twice");
}

void
witness_dismiss(struct witness *witness)
{
    if (!witness->pid)
        return;
    kill(witness->pid, SIGKILL);
    waitpid(witness->pid, NULL, 0);
    close(witness->orders);
    close(witness->reports);
    witness->pid = 0;
}

/* It cannot join a group in another session, but it can at least leave ours. */
bool
witness_follow(struct witness *witness, pid_t command)
{
    pid_t group = getpgid(command);

    if (group < 0 || group == witness->group)
        return false;
    if (setpgid(witness->pid, group) != 0)
        setpgid(witness->pid, witness->pid);
    witness->group = group;
    return true;
}

bool
witness_next(const struct witness *witness, struct sighting *sighting)
{
    return read(witness->reports, sighting, sizeof *sighting) == sizeof *sighting;
}
