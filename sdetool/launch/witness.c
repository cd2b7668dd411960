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
#include "util/process.h"

#define TITLE "sde-witness"

enum {
    STOP_CHECK_MILLISECONDS = 50,
};

struct message {
    enum witness_order order;
    pid_t command;
};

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
    struct message last = {WITNESS_FORGET_COMMAND, 0};
    pid_t tool = getppid();

    sigfillset(&all);

    struct pollfd sources[] = {{orders, POLLIN, 0}, {signalfd(-1, &all, SFD_NONBLOCK), POLLIN, 0}};

    for (;;) {
        int ready =
            poll(sources, 2, last.order == WITNESS_WATCH_STOP ? STOP_CHECK_MILLISECONDS : -1);

        if (ready > 0 && sources[0].revents && read(orders, &last, sizeof last) <= 0)
            return last.command;
        if (ready == 0 && process_state(last.command) != PROCESS_STOPPED && getppid() == tool)
            kill(tool, SIGCONT);
        while (read(sources[1].fd, &details, sizeof details) > 0) {
            struct sighting sighting = {details.ssi_signo, monotonic_now()};

            if (write(reports, &sighting, sizeof sighting) < 0)
                break;
        }
    }
}

int
witness_start(struct witness *witness, heir_function *take_over, void *user)
{
    int orders[2], reports[2];
    pid_t pid =
        pipe2(orders, O_CLOEXEC) == 0 && pipe2(reports, O_CLOEXEC | O_NONBLOCK) == 0 ? fork() : -1;

    if (pid < 0)
        return errno;
    close(pid ? orders[0] : orders[1]);
    close(pid ? reports[1] : reports[0]);
    if (pid == 0) {
        int nothing = open("/dev/null", O_RDWR);

        change_title();
        dup2(nothing, STDIN_FILENO);
        dup2(nothing, STDOUT_FILENO);

        pid_t command = report_signals(orders[0], reports[1]);

        if (take_over)
            take_over(user, command);
        _exit(EXIT_SUCCESS);
    }
    if (take_over)
        setpgid(pid, pid);
    *witness = (struct witness){pid, orders[1], reports[0]};
    return 0;
}

/* If somebody has killed the witness, there is nothing to be done about it. */
void
witness_tell(const struct witness *witness, enum witness_order order, pid_t command)
{
    while (write(witness->orders, &(struct message){order, command}, sizeof(struct message)) < 0 &&
           errno == EINTR)
        continue;
}

void
witness_release(struct witness *witness)
{
    if (!witness->pid)
        return;
    close(witness->orders);
    close(witness->reports);
    witness->pid = 0;
}

void
witness_dismiss(struct witness *witness)
{
    if (witness->pid && kill(witness->pid, SIGKILL) == 0)
        waitpid(witness->pid, NULL, 0);
    witness_release(witness);
}

bool
witness_next(const struct witness *witness, struct sighting *sighting)
{
    return read(witness->reports, sighting, sizeof *sighting) == sizeof *sighting;
}
