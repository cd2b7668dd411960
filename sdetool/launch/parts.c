#include "launch/parts.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config.h"
#include "util/fail.h"
#include "util/memory.h"

char *
part_path(enum part part)
{
    static const char *const places[][2] = {
        [PART_LIBSDE] = {"../libsde/libsde.so.1", INSTALLED_LIBRARIES "/libsde.so.1"},
        [PART_AGENT] = {"libsde-agent.so", INSTALLED_PARTS "/libsde-agent.so"},
        [PART_LISTER] = {"libsde-lister.so", INSTALLED_PARTS "/libsde-lister.so"},
        [PART_HOST] = {"sde-list-host", INSTALLED_PARTS "/sde-list-host"},
        [PART_TOP] = {"libsde-top.so", INSTALLED_PARTS "/libsde-top.so"},
        [PART_SERVE] = {"libsde-serve.so", INSTALLED_PARTS "/libsde-serve.so"},
    };
    char *self = realpath("/proc/self/exe", NULL);

    if (!self)
        fail(EXIT_FAILURE, "cannot find myself in /proc: %s", strerror(errno));

    const char *folder = dirname(self);
    char *built_agent = new_text("%s/%s", folder, places[PART_AGENT][0]);
    char *path = new_text("%s/%s", folder, places[part][access(built_agent, F_OK) != 0]);

    if (access(path, R_OK) != 0)
        fail(EXIT_FAILURE, "the installation is incomplete: '%s': %s", path, strerror(errno));
    free(built_agent);
    free(self);
    return path;
}

/* LD_PRELOAD without any libsde, which would come before ours. The caller frees it. */
static char *
preloads_but_libsde(const char *present)
{
    char *words = must(strdup(present)), *rest = words, *kept = new_zeroed(strlen(present) + 1, 1);
    char *end = kept;

    for (char *word; (word = strtok_r(rest, " :", &rest));)
        if (strncmp(basename(word), "libsde.so", strlen("libsde.so")) != 0)
            end = stpcpy(stpcpy(end, end == kept ? "" : ":"), word);
    free(words);
    return kept;
}

void
part_preload(enum part part)
{
    char *path = part_path(part);
    const char *given = getenv("LD_PRELOAD");
    char *present = !given                ? NULL
                    : part == PART_LIBSDE ? preloads_but_libsde(given)
                                          : must(strdup(given));

    /* LD_PRELOAD has no way to quote these, so the loader gets a descriptor of ours instead. */
    if (strpbrk(path, " :$")) {
        int descriptor = open(path, O_RDONLY | O_CLOEXEC);

        free(path);
        path = new_text("/proc/%d/fd/%d", (int)getpid(), descriptor);
    }

    char *list = present && *present ? new_text("%s:%s", present, path) : must(strdup(path));

    setenv("LD_PRELOAD", list, 1);
    free(list);
    free(present);
    free(path);
}
