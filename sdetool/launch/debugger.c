#include "launch/debugger.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launch/binary.h"
#include "util/fail.h"
#include "util/memory.h"

void
debugger_find(struct debugger *debugger)
{
    debugger->path = binary_locate("gdb");
    if (!strchr(debugger->path, '/') || access(debugger->path, X_OK) != 0)
        fail(EXIT_USAGE, "--gdb needs gdb, which is not on the PATH");
    for (char **each = environ; *each; each++)
        list_add(&debugger->environment, must(strdup(*each)));
    list_add(&debugger->environment, NULL);
}

/* gdb has no command that picks a thread by its id, but it picks the one that meets a breakpoint.
 * The thread is then told to go on as soon as gdb lets it, and gdb climbs to the frame that
 * counted. */
static void
write_script(int script, const struct stop *stop)
{
    dprintf(script,
            "tbreak *%#" PRIx64 "\ncommands\nsilent\nend\ncontinue\n"
            "set language c\nset var *(unsigned int *)%#" PRIx64 " = %d\n"
            "while (unsigned long)$pc != %#" PRIx64 "\nup-silently\nend\n"
            "set language auto\nup-silently %u\nframe\n",
            stop->beacon, stop->state, SDEI_BREAK_RELEASED, stop->return_address,
            ((const struct place *)stop->places.items[0])->depth);
}

/* The standard input is the program's, so gdb gets the terminal if we are in its foreground. */
static int
open_terminal(void)
{
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);

    if (terminal >= 0 && tcgetpgrp(terminal) == getpgrp())
        return terminal;
    if (terminal >= 0)
        close(terminal);
    warning("warning: there is no terminal, so gdb shares the standard input with the program");
    return -1;
}

/* gdb has the terminal as a job of its own, so that Ctrl-C at its prompt spares the program. No
 * shell knows of that job, and so it must not stay stopped. */
static void
wait_for_gdb(pid_t gdb, int terminal)
{
    sigset_t background, before;
    int status = 0;

    sigemptyset(&background);
    sigaddset(&background, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &background, &before);
    do {
        if (terminal >= 0 && tcsetpgrp(terminal, gdb) == 0)
            kill(gdb, SIGCONT);
    } while (TEMP_FAILURE_RETRY(waitpid(gdb, &status, WUNTRACED)) > 0 && WIFSTOPPED(status));
    if (terminal >= 0)
        tcsetpgrp(terminal, getpgrp());
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

bool
debugger_run(const struct debugger *debugger, const struct stop *stop, const sigset_t *mask)
{
    int script = memfd_create("gdb script", 0), terminal = open_terminal();
    char *pid = new_text("%" PRIu64, stop->pid), *path = new_text("/proc/self/fd/%d", script);
    char *const arguments[] = {"gdb",  "-q",
                               "-iex", "set print symbol-loading off",
                               "-iex", "set print thread-events off",
                               "-p",   pid,
                               "-x",   path,
                               NULL};
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    pid_t child;

    write_script(script, stop);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | (terminal >= 0 ? POSIX_SPAWN_SETPGROUP : 0));
    posix_spawn_file_actions_init(&actions);
    if (terminal >= 0)
        posix_spawn_file_actions_adddup2(&actions, terminal, STDIN_FILENO);
    if (terminal >= 0 && !isatty(STDOUT_FILENO))
        posix_spawn_file_actions_adddup2(&actions, terminal, STDOUT_FILENO);

    int error = posix_spawn(&child, debugger->path, &actions, &attributes, arguments,
                            (char *const *)debugger->environment.items);

    if (error)
        warning("cannot run '%s': %s", debugger->path, strerror(error));
    else
        wait_for_gdb(child, terminal);
    if (terminal >= 0)
        close(terminal);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    close(script);
    free(path);
    free(pid);
    return !error;
}

void
debugger_free(struct debugger *debugger)
{
    list_clear(&debugger->environment, free);
    free(debugger->path);
}
