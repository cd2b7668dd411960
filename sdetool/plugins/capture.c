#include "plugins/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "util/fail.h"

enum {
    STREAMS = 3,
    ORPHAN_CHECK_MILLISECONDS = 200,
    MOST_READS_IN_A_ROW = 256, /* more than a full pipe needs */
};

static int holder = -1; /* a socket: we send a byte to have it pass everything on, and it answers */
static int originals[STREAMS] = {-1, -1, -1};

/* Copies what is there. Returns false at the end of the input. */
static bool
copy(int from, FILE *to, size_t most_reads)
{
    char bytes[BUFSIZ];
    ssize_t length = 1;

    for (; most_reads > 0 && (length = read(from, bytes, sizeof bytes)) > 0; most_reads--)
        fwrite(bytes, 1, (size_t)length, to);
    fflush(to);
    return length != 0;
}

static void
hold(int input, int orders, FILE *held, FILE *terminal, pid_t parent)
{
    FILE *to = held;

    fcntl(input, F_SETFL, O_NONBLOCK);
    for (bool is_open = true; is_open || to == held || orders >= 0;) {
        struct pollfd both[] = {{is_open ? input : -1, POLLIN, 0}, {orders, POLLIN, 0}};
        char byte;

        poll(both, 2, to == held ? ORPHAN_CHECK_MILLISECONDS : -1);
        if (to == held && (both[1].revents || getppid() != parent)) {
            lseek(fileno(held), 0, SEEK_SET);
            copy(fileno(held), to = terminal, SIZE_MAX);
        }
        is_open = is_open && copy(input, to, MOST_READS_IN_A_ROW);
        if (both[1].revents && (read(orders, &byte, 1) != 1 || write(orders, &byte, 1) != 1))
            orders = -1;
    }
}

void
capture_begin(int terminal)
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC), output[2], orders[2];
    FILE *held = tmpfile();
    pid_t parent = getpid(), child = -1;
    sigset_t all;

    if (nothing < 0 || !held || pipe2(output, O_CLOEXEC) != 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, orders) != 0 || (child = fork()) < 0)
        fail(EXIT_FAILURE, "cannot hold output back from the screen: %s", strerror(errno));
    close(child ? output[0] : output[1]);
    close(child ? orders[0] : orders[1]);
    if (!child) {
        sigfillset(&all);
        sigprocmask(SIG_BLOCK, &all, NULL);
        for (int stream = 0; stream < STREAMS; stream++)
            dup2(nothing, stream);
        hold(output[0], orders[0], held, fdopen(terminal, "w"), parent);
        _exit(EXIT_SUCCESS);
    }
    holder = orders[1];
    for (int stream = 0; stream < STREAMS; stream++) {
        if (isatty(stream) && (originals[stream] = fcntl(stream, F_DUPFD_CLOEXEC, 0)) >= 0)
            dup2(stream == STDIN_FILENO ? nothing : output[1], stream);
    }
    close(output[1]);
    close(nothing);
    fclose(held);
}

void
capture_end(void)
{
    char byte = 0;

    if (holder >= 0 && send(holder, &byte, 1, MSG_NOSIGNAL) == 1)
        while (read(holder, &byte, 1) < 0 && errno == EINTR)
            continue;
    for (int stream = 0; stream < STREAMS; stream++) {
        if (originals[stream] >= 0 && dup2(originals[stream], stream) >= 0)
            close(originals[stream]);
        originals[stream] = -1;
    }
}
