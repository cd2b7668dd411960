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

#include "launch/claim.h"
#include "layout/format.h"
#include "model/stream.h"
#include "protocol/format.h"
#include "util/fail.h"
#include "util/list.h"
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

/* Other ranks of this job may have started already, even if the claim does not show it. This one
 * has not, so a file of its own number is from an earlier run. */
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

/* Whether the file is from an earlier attempt of this job, which has since been requeued. */
static bool
is_from_earlier_attempt(const char *folder, const char *name, const struct rank *rank,
                        uint64_t *attempt)
{
    enum {
        NUMBERS_BEFORE_HOST = 4,
    };
    struct stream stream = {.path = new_text("%s/%s", folder, name), .limit = UINT64_MAX};
    struct record record;
    bool is_earlier = rank->attempt && stream_next(&stream, &record) == STREAM_RECORD &&
                      record.type == RECORD_PROCESS;

    if (is_earlier) {
        for (int i = 0; i < NUMBERS_BEFORE_HOST; i++)
            record_number(&record);
        record_text(&record);
        is_earlier = record_number(&record) == rank->batch_job &&
                     (*attempt = record_number(&record)) < rank->attempt;
    }
    stream_rest(&stream);
    free(stream.path);
    return is_earlier;
}

static void
move_aside(const char *folder, const char *name, uint64_t job, uint64_t attempt)
{
    char *aside = new_text("%s/job-%" PRIu64 "-attempt-%" PRIu64, folder, job, attempt);
    char *from = new_text("%s/%s", folder, name), *to = new_text("%s/%s", aside, name);

    if (mkdir(aside, 0755) == 0)
        warning("the job was requeued, so its earlier attempt is moved to '%s'", aside);
    if (rename(from, to) != 0 && errno != ENOENT)
        fail(EXIT_USAGE, "cannot move '%s' to '%s': %s", from, aside, strerror(errno));
    free(to);
    free(from);
    free(aside);
}

static struct list
files_of_other_runs(const char *folder, const struct rank *rank)
{
    DIR *entries = opendir(folder);
    struct list names = {0};

    if (!entries)
        fail(EXIT_USAGE, "cannot read the folder '%s': %s", folder, strerror(errno));
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (is_from_another_run(entry->d_name, rank))
            list_add(&names, must(strdup(entry->d_name)));
    closedir(entries);
    return names;
}

/* A folder holds one run, so one file that names its attempt speaks for those that are torn. */
static void
clear_other_run(const char *folder, const struct rank *rank, bool force)
{
    struct list names = files_of_other_runs(folder, rank);
    bool is_requeued = false;
    uint64_t attempt = 0;

    for (size_t i = 0; i < names.count && !is_requeued; i++)
        is_requeued = is_from_earlier_attempt(folder, names.items[i], rank, &attempt);
    FOR_EACH(const char, name, &names) {
        char *path = new_text("%s/%s", folder, name);

        if (is_requeued)
            move_aside(folder, name, rank->batch_job, attempt);
        else if (!force)
            fail(EXIT_USAGE, "'%s' holds another run (%s): choose another folder, or add --force",
                 folder, name);
        else if (unlink(path) != 0 && errno != ENOENT)
            fail(EXIT_USAGE, "cannot remove '%s': %s", path, strerror(errno));
        free(path);
    }
    list_clear(&names, free);
}

/* Thousands of ranks may be waiting for their turn, so one that joins lists the folder afterwards.
 */
char *
folder_prepare(const char *folder, const struct rank *rank, bool force)
{
    create_with_parents(folder);

    enum claimant claimant = claim_begin(folder, rank);

    if (claimant == CLAIM_RIVAL)
        fail(EXIT_USAGE, "'%s' holds another run, which is still going on: choose another folder",
             folder);
    if (claimant == CLAIM_FIRST)
        clear_other_run(folder, rank, force);
    claim_make();
    if (claimant == CLAIM_JOINING)
        clear_other_run(folder, rank, force);
    return new_text("rank%" PRIu64 "-%08" PRIx32, rank->number, rank->job);
}
