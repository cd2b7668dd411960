#include "launch/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "layout/format.h"
#include "protocol/format.h"
#include "util/fail.h"
#include "util/memory.h"
#include "util/text.h"

static void
create_with_parents(const char *folder)
{
    char *path = must(strdup(folder));

    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0755); /* if this fails, so does the last, and says why */
        *slash = '/';
    }
    free(path);
    if ((mkdir(folder, 0755) != 0 && errno != EEXIST) || access(folder, W_OK | X_OK) != 0)
        fail(EXIT_USAGE, "cannot write in '%s': %s", folder, strerror(errno));
}

/* Other ranks of this job may have started already. This one has not, so a file of its own
 * number is from an earlier run, even if the launcher gives no way to tell jobs apart. */
static bool
is_from_another_run(const char *name, const struct rank *rank)
{
    char *end;

    if (!(text_ends_with(name, FORMAT_EXTENSION) || text_ends_with(name, SDEI_ARENA_EXTENSION)) ||
        strncmp(name, "rank", 4) != 0)
        return false;

    uint64_t number = strtoull(name + 4, &end, 10);

    return *end == '-' && (strtoul(end + 1, NULL, 16) != rank->job || number == rank->number ||
                           (rank->size && number >= rank->size));
}

char *
folder_prepare(const char *folder, const struct rank *rank, bool force)
{
    create_with_parents(folder);

    DIR *entries = opendir(folder);

    if (!entries)
        fail(EXIT_USAGE, "cannot read the folder '%s': %s", folder, strerror(errno));
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (!is_from_another_run(entry->d_name, rank))
            continue;
        if (!force)
            fail(EXIT_USAGE, "'%s' holds another run (%s): choose another folder, or add --force",
                 folder, entry->d_name);
        if (unlinkat(dirfd(entries), entry->d_name, 0) != 0 && errno != ENOENT)
            fail(EXIT_USAGE, "cannot remove '%s/%s': %s", folder, entry->d_name, strerror(errno));
    }
    closedir(entries);
    return new_text("rank%" PRIu64 "-%08" PRIx32, rank->number, rank->job);
}
