#include "observe/survey.h"

#include <dirent.h>
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "observe/attach.h"
#include "util/fail.h"
#include "util/memory.h"
#include "util/output.h"
#include "util/process.h"
#include "util/text.h"

enum {
    OLDEST_DRAFT_SECONDS = 60,
};

struct awaited {
    pid_t pid;
    uint64_t birth;
    bool has_arena; /* it may still get another, from a plugin with a libsde of its own */
};

static int
compare_nonces(const void *left, const void *right)
{
    return ORDER((uintptr_t)left, (uintptr_t)right);
}

static const void *
nonce_of(const struct arena *arena)
{
    return (const void *)(uintptr_t)arena->memory.nonce;
}

/* Returns whether the arena was known already. */
static bool
note_nonce(struct survey *survey, const struct arena *arena)
{
    bool is_known = tfind(nonce_of(arena), &survey->nonces, compare_nonces);

    must(tsearch(nonce_of(arena), &survey->nonces, compare_nonces));
    return is_known;
}

static void
retire(struct survey *survey, struct sampler *sampler)
{
    const struct arena *arena = sampler->arena;

    sampler_rest(sampler);

    char *trouble = arena->is_lost && !sampler->has_sampled && !survey->is_of_everything
                        ? new_text("%s ended before it could be read", arena->name)
                        : sampler_trouble(sampler);

    if (trouble) {
        warning("error: %s", trouble);
        run_mark_incomplete(survey->destination.run, trouble);
    }
    if (trouble && survey->destination.stem)
        writer_mark_incomplete(&sampler->writer, trouble);
    if (survey->folder && sampler->life == ARENA_DEAD && !arena->trouble)
        list_add(&survey->dead, must(strdup(arena->name)));
    if (!survey->folder && sampler->life == ARENA_DEAD)
        tdelete(nonce_of(arena), &survey->nonces, compare_nonces);
    survey->foreign += survey->folder && sampler->life == ARENA_UNKNOWN && !arena->trouble;
    survey->lost += arena->is_lost;
    if (sampler->tracks.variables.refusal)
        survey->refusal = sampler->tracks.variables.refusal;
    free(trouble);
    sampler_close(sampler);
}

/* It keeps the sampler, unless that was its last sample. */
static void
sample(struct survey *survey, struct sampler *sampler, enum sample_depth depth)
{
    sampler_check_life(sampler);
    if (sampler->life == ARENA_DEAD && depth != SAMPLE_DEFINITIONS)
        depth = SAMPLE_LAST;
    sampler_sample(sampler, depth);
    if (depth == SAMPLE_LAST || sampler->arena->trouble || sampler->arena->is_lost) {
        retire(survey, sampler);
        return;
    }
    sampler_rest_if_crowded(sampler, survey->samplers.count);
    list_add(&survey->samplers, sampler);
}

/* It takes over the list. A process may have been named twice, or share its memory with another. */
static void
follow(struct survey *survey, struct list *arenas)
{
    FOR_EACH(struct arena, arena, arenas) {
        if (!arena->memory.core && note_nonce(survey, arena)) {
            arena_close(arena);
            continue;
        }

        struct sampler *sampler = sampler_open(arena, &survey->choice, &survey->destination);

        sampler_attach(sampler);
        sampler_rest_if_crowded(sampler, survey->samplers.count);
        list_add(&survey->samplers, sampler);
        survey->arenas++;
    }
    list_clear(arenas, NULL);
}

static enum attachment
attach(struct survey *survey, pid_t pid)
{
    struct list arenas = {0};
    enum attachment result = attach_to_process(pid, survey->choice.splits_by_thread, &arenas);

    follow(survey, &arenas);
    return result;
}

static void
close_arena(void *arena)
{
    arena_close(arena);
}

void
survey_check_process(pid_t pid, struct rank *rank)
{
    struct list arenas = {0};

    arena_files_begin();

    enum attachment result = attach_to_process(pid, false, &arenas);

    if (arenas.count)
        sampler_find_rank(arenas.items[0], rank);
    list_clear(&arenas, close_arena);
    arena_files_end();
    if (result != ATTACHED && result != ATTACH_TOO_EARLY)
        fail(EXIT_USAGE, "%s", attach_explain(pid, result));
}

void
survey_add_process(struct survey *survey, pid_t pid)
{
    struct awaited awaited = {pid, process_birth(pid), false};

    arena_files_begin();

    enum attachment result = attach(survey, pid);

    arena_files_end();
    awaited.has_arena = result == ATTACHED;
    list_add(&survey->awaited, memcpy(new_zeroed(1, sizeof awaited), &awaited, sizeof awaited));
    if (awaited.has_arena)
        return;

    char *explanation = attach_explain(pid, result);

    if (result != ATTACH_TOO_EARLY)
        fail(EXIT_USAGE, "%s", explanation);
    warning("hint: %s", explanation);
    free(explanation);
}

void
survey_add_core(struct survey *survey, const char *path)
{
    struct list arenas = {0};

    survey->core = core_open(path);
    arena_files_begin();
    attach_to_core(survey->core, path, survey->choice.splits_by_thread, &arenas);
    follow(survey, &arenas);
    arena_files_end();
}

static bool
is_still_there(const struct awaited *awaited)
{
    return process_state(awaited->pid) != PROCESS_GONE &&
           process_birth(awaited->pid) == awaited->birth;
}

/* An exec ends the arenas that the process had. */
static bool
runs_the_same_program(const struct survey *survey, pid_t pid)
{
    FOR_EACH(struct sampler, sampler, &survey->samplers) {
        if (sampler->writer.pid != (uint64_t)pid)
            continue;
        sampler_check_life(sampler);
        sampler_rest_if_crowded(sampler, sampler_index);
        if (sampler->life == ARENA_ALIVE)
            return true;
    }
    return false;
}

/* Its id may have passed to another process while we were opening its arenas. */
static void
look_for_awaited(struct survey *survey, bool searches)
{
    for (size_t i = survey->awaited.count; i-- > 0;) {
        struct awaited *awaited = survey->awaited.items[i];
        struct list arenas = {0};

        if (awaited->has_arena && !searches)
            continue;
        attach_to_process(awaited->pid, survey->choice.splits_by_thread, &arenas);
        if (awaited->has_arena ? runs_the_same_program(survey, awaited->pid)
                               : is_still_there(awaited)) {
            awaited->has_arena |= arenas.count > 0;
            follow(survey, &arenas);
        } else {
            list_clear(&arenas, close_arena);
            list_remove(&survey->awaited, awaited);
            free(awaited);
        }
    }
}

static void
search_processes(struct survey *survey)
{
    struct list pids = processes_of_user();

    survey->old = survey->blocked = 0;
    FOR_EACH(const void, pid, &pids) {
        enum attachment result = attach(survey, (pid_t)(intptr_t)pid);

        survey->old += result == ATTACH_OLD_LIBSDE;
        survey->blocked += result == ATTACH_BLOCKED;
    }
    list_clear(&pids, NULL);
}

/* A process that is killed while it makes its file leaves a draft, with nothing counted in it. */
static void
note_draft(struct survey *survey, const char *path)
{
    struct stat file;

    if (lstat(path, &file) == 0 && time(NULL) - file.st_mtime > OLDEST_DRAFT_SECONDS)
        list_add(&survey->dead, must(strdup(path)));
}

static void
read_file(struct survey *survey, const char *path, enum sample_depth depth)
{
    static const struct destination nowhere;
    struct arena *arena = arena_file_open(path, false);
    bool is_copy = !arena->trouble && note_nonce(survey, arena);

    output_protect_input(path);
    /* A copy is still read, in case it is damaged. */
    if (is_copy)
        warning("warning: '%s' is a copy of another file there, and is not counted again", path);
    survey->arenas++;
    sample(survey, sampler_open(arena, &survey->choice, is_copy ? &nowhere : &survey->destination),
           is_copy ? SAMPLE_LAST : depth);
}

static int
is_worth_a_look(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && entry->d_type != DT_DIR;
}

/* Each is sampled as it is found, so that the files of the dead are never all open. A folder that
 * has been read once may be gone for a while. */
static void
search_folder(struct survey *survey, enum sample_depth depth)
{
    struct dirent **entries = NULL;
    int count = scandir(survey->folder, &entries, is_worth_a_look, versionsort);

    if (count < 0 && !survey->has_read_folder)
        fail(EXIT_USAGE, "cannot read the folder '%s': %s", survey->folder, strerror(errno));
    survey->has_read_folder = true;
    for (int i = 0; i < count; i++) {
        char *path = new_text("%s/%s", survey->folder, entries[i]->d_name);

        if (*(char **)must(tsearch(path, &survey->seen, text_compare)) != path)
            free(path);
        else if (text_ends_with(path, SDEI_ARENA_EXTENSION SDEI_DRAFT_EXTENSION))
            note_draft(survey, path);
        else if (text_ends_with(path, SDEI_ARENA_EXTENSION) || arena_file_has_magic(path))
            read_file(survey, path, depth);
        else if (!survey->other_files++)
            survey->other_file = path;
        free(entries[i]);
    }
    free(entries);
}

void
survey_sample(struct survey *survey, enum sample_depth depth, bool searches)
{
    arena_files_begin();
    look_for_awaited(survey, searches);
    if (searches && survey->is_of_everything)
        search_processes(survey);

    struct list samplers = survey->samplers;

    survey->samplers = (struct list){0};
    FOR_EACH(struct sampler, sampler, &samplers)
        sample(survey, sampler, depth);
    list_clear(&samplers, NULL);
    if (survey->folder)
        search_folder(survey, depth);
    arena_files_end();
}

bool
survey_has_ended(struct survey *survey)
{
    bool any_is_there = survey->folder || survey->is_of_everything;

    FOR_EACH(const struct awaited, awaited, &survey->awaited)
        any_is_there = any_is_there || (!awaited->has_arena && is_still_there(awaited));
    arena_files_begin();
    for (size_t i = 0; i < survey->samplers.count && !any_is_there; i++) {
        struct sampler *sampler = survey->samplers.items[i];

        sampler_check_life(sampler);
        sampler_rest_if_crowded(sampler, i);
        any_is_there = sampler->life == ARENA_ALIVE ||
                       (sampler->life == ARENA_UNKNOWN &&
                        process_state(sampler->arena->memory.process) != PROCESS_GONE);
    }
    arena_files_end();
    return !any_is_there;
}

static void
explain_folder(const struct survey *survey)
{
    if (survey->other_files && !survey->arenas)
        fail(EXIT_FAILURE, "'%s' holds no arena: '%s' is not an arena of libsde's", survey->folder,
             survey->other_file);
    if (survey->other_files)
        warning("warning: '%s' is not an arena of libsde's, and is skipped%s", survey->other_file,
                survey->other_files > 1 ? ", like other files there" : "");
    if (!survey->arenas)
        warning("hint: no process has published in '%s'. Run one with SDE_PUBLISH set to it.",
                survey->folder);
    if (survey->foreign)
        warning("warning: %zu of the processes are on another host, from before a restart, or on a "
                "file system without locks. Their values are never final, nor their files pruned.",
                survey->foreign);
}

void
survey_explain(const struct survey *survey)
{
    if (survey->folder)
        explain_folder(survey);
    if (survey->lost && !survey->is_of_everything)
        warning(
            "warning: %s ended or ran another program, and what it counted after the last sample "
            "has gone with it. With SDE_PUBLISH, that would be kept.",
            survey->arenas > 1 ? "a process has" : "the process has");
    if (survey->old)
        warning("hint: %zu more have PAPI's own libsde or our first release, which cannot be read",
                survey->old);
    if (survey->blocked)
        warning("hint: %zu more have a libsde, but the kernel forbids reading them, as Yama does. "
                "Start them with SDE_PUBLISH=DIR.",
                survey->blocked);
    if (survey->refusal)
        variables_explain_refusal(survey->refusal);
}

bool
survey_prune(const struct survey *survey)
{
    bool is_successful = true;

    FOR_EACH(const char, path, &survey->dead) {
        if (unlink(path) != 0 && errno != ENOENT) {
            warning("cannot remove '%s': %s", path, strerror(errno));
            is_successful = false;
        }
    }
    return is_successful;
}

static void
keep(void *item)
{
    (void)item;
}

void
survey_free(struct survey *survey)
{
    FOR_EACH(struct sampler, sampler, &survey->samplers)
        sampler_close(sampler);
    list_clear(&survey->samplers, NULL);
    list_clear(&survey->awaited, free);
    list_clear(&survey->dead, free);
    tdestroy(survey->seen, free);
    tdestroy(survey->nonces, keep);
    if (survey->core)
        core_close(survey->core);
}
