#include "launch/debugger.h"

#include <errno.h>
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

bool
debugger_run(const struct debugger *debugger, const struct stop *stop, const sigset_t *mask)
{
    int script = memfd_create("gdb script", 0), status = 0;
    char *pid = new_text("%" PRIu64, stop->pid), *path = new_text("/proc/self/fd/%d", script);
    char *const arguments[] = {"gdb", "-q", "-p", pid, "-x", path, NULL};
    posix_spawnattr_t attributes;
    pid_t child;

    write_script(script, stop);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    int error = posix_spawn(&child, debugger->path, NULL, &attributes, arguments,
                            (char *const *)debugger->environment.items);

    while (!error && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (error)
        warning("cannot run '%s': %s", debugger->path, strerror(error));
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
