#include "observe/published.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "observe/sampler.h"
#include "util/fail.h"
#include "util/memory.h"
#include "util/text.h"

struct survey {
    const struct choice *choice;
    struct destination destination;
    struct list *dead;
    size_t arenas, other_files, foreign;
    char *other_file; /* the first */
    int refusal;
    struct sdei_table nonces; /* of the arenas so far */
};

enum {
    OLDEST_DRAFT_SECONDS = 60,
};

static bool
is_same_nonce(const void *left, const void *right)
{
    return *(const uint64_t *)left == *(const uint64_t *)right;
}

static bool
is_copy(struct survey *survey, uint64_t nonce)
{
    if (sdei_table_find(&survey->nonces, sdei_hash_word(nonce), is_same_nonce, &nonce))
        return true;
    hash_table_add(&survey->nonces, sdei_hash_word(nonce),
                   memcpy(must(sdei_alloc(sizeof nonce)), &nonce, sizeof nonce));
    return false;
}

/* A process that is killed while it makes its file leaves a draft, with nothing counted in it. */
static void
note_draft(const struct survey *survey, const char *path)
{
    struct stat file;

    if (lstat(path, &file) == 0 && time(NULL) - file.st_mtime > OLDEST_DRAFT_SECONDS)
        list_add(survey->dead, must(strdup(path)));
}

static void
read_arena(struct survey *survey, const char *path)
{
    static const struct destination nowhere;
    struct sampler *sampler = sampler_open(path, survey->choice, &survey->destination, false);

    /* A copy is still read, in case it is damaged. */
    if (!sampler->file.trouble && is_copy(survey, sampler->file.header->nonce)) {
        warning("warning: '%s' is a copy of another file there, and is not counted again", path);
        sampler->writer.to = &nowhere;
    }
    sampler_sample(sampler, SAMPLE_LAST);

    char *trouble = sampler_trouble(sampler);

    if (trouble) {
        warning("error: %s", trouble);
        run_mark_incomplete(survey->destination.run, trouble);
    }
    if (sampler->life == ARENA_DEAD && !sampler->file.trouble)
        list_add(survey->dead, must(strdup(path)));
    survey->arenas++;
    survey->foreign += sampler->life == ARENA_UNKNOWN && !sampler->file.trouble;
    if (sampler->tracks.variables.refusal)
        survey->refusal = sampler->tracks.variables.refusal;
    free(trouble);
    sampler_close(sampler);
}

static int
is_worth_a_look(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && entry->d_type != DT_DIR;
}

static void
explain(const struct survey *survey, const char *folder)
{
    if (survey->other_files && !survey->arenas)
        fail(EXIT_FAILURE, "'%s' holds no arena: '%s' is not an arena of libsde's", folder,
             survey->other_file);
    if (survey->other_files)
        warning("warning: '%s' is not an arena of libsde's, and is skipped%s", survey->other_file,
                survey->other_files > 1 ? ", like other files there" : "");
    if (!survey->arenas)
        warning("hint: no process has published in '%s'. Run one with SDE_PUBLISH set to it.",
                folder);
    if (survey->foreign)
        warning("warning: %zu of the processes are on another host, from before a restart, or on a "
                "file system without locks. Their values are never final, nor their files pruned.",
                survey->foreign);
    if (survey->refusal)
        variables_explain_refusal(survey->refusal);
}

void
published_read(const char *folder, const struct choice *choice, struct run *run, struct list *dead)
{
    struct survey survey = {choice, {.run = run, .size = 1}, .dead = dead};
    struct dirent **entries;
    int count = scandir(folder, &entries, is_worth_a_look, versionsort);

    if (count < 0)
        fail(EXIT_USAGE, "cannot read the folder '%s': %s", folder, strerror(errno));
    arena_files_begin();
    for (int i = 0; i < count; i++) {
        char *path = new_text("%s/%s", folder, entries[i]->d_name);

        if (text_ends_with(path, SDEI_ARENA_EXTENSION SDEI_DRAFT_EXTENSION))
            note_draft(&survey, path);
        else if (text_ends_with(path, SDEI_ARENA_EXTENSION) || arena_file_has_magic(path))
            read_arena(&survey, path);
        else if (!survey.other_files++)
            survey.other_file = must(strdup(path));
        free(path);
        free(entries[i]);
    }
    arena_files_end();
    free(entries);
    explain(&survey, folder);
    sdei_table_free(&survey.nonces, sizeof(uint64_t));
    free(survey.other_file);
}

bool
published_prune(const struct list *dead)
{
    bool is_successful = true;

    FOR_EACH(const char, path, dead) {
        if (unlink(path) != 0 && errno != ENOENT) {
            warning("cannot remove '%s': %s", path, strerror(errno));
            is_successful = false;
        }
    }
    return is_successful;
}
