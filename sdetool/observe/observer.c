#include "observe/observer.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/fail.h"
#include "util/memory.h"
#include "util/text.h"

static int64_t
start_of(const struct sampler *sampler)
{
    return sampler->writer.start;
}

static int
compare_starts(const void *left, const void *right)
{
    return (start_of(left) > start_of(right)) - (start_of(left) < start_of(right));
}

void
observer_note_trouble(struct observer *observer, char *trouble)
{
    if (observer->trouble)
        free(trouble);
    else
        observer->trouble = trouble;
}

static void
follow(struct observer *observer, const char *path, bool takes_foreign)
{
    if (tfind(path, &observer->by_path, text_compare))
        return;

    struct sampler *sampler =
        sampler_open(arena_file_open(path, true), &observer->choice, &observer->destination);

    if (sampler->arena->is_foreign && !takes_foreign) {
        sampler_close(sampler);
        return;
    }
    sampler_rest_if_crowded(sampler, observer->samplers.count);
    must(tsearch(sampler->arena->name, &observer->by_path, text_compare));
    list_add(&observer->samplers, sampler);
}

void
observer_find(struct observer *observer, const char *stem, bool takes_foreign)
{
    if (!stem)
        return;

    const char *prefix = strrchr(stem, '/') + 1;
    char *folder = must(strndup(stem, (size_t)(prefix - stem)));
    DIR *entries = opendir(folder);
    size_t known = observer->samplers.count;

    if (!entries && errno != ENOENT) /* a process that missed it says so itself */
        observer_note_trouble(observer, new_text("cannot read '%s': %s", folder, strerror(errno)));
    arena_files_begin();
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        char *path = new_text("%s%s", folder, entry->d_name);

        if (!strncmp(path, stem, strlen(stem)) && text_ends_with(path, SDEI_ARENA_EXTENSION))
            follow(observer, path, takes_foreign);
        free(path);
    }
    arena_files_end();
    if (entries)
        closedir(entries);
    free(folder);
    if (observer->samplers.count > known)
        list_sort(&observer->samplers, compare_starts);
}

bool
observer_check_lives(struct observer *observer)
{
    bool any_is_alive = false;

    arena_files_begin();
    FOR_EACH(struct sampler, sampler, &observer->samplers) {
        sampler_check_life(sampler);
        sampler_rest_if_crowded(sampler, sampler_index);
        any_is_alive |= sampler->life == ARENA_ALIVE;
    }
    arena_files_end();
    return any_is_alive;
}

static void
note_rank(struct observer *observer, const struct sampler *sampler)
{
    const struct rank *rank = &sampler->writer.rank, *own = &observer->destination.rank;

    if (rank->number == own->number && rank->size == own->size)
        return;
    if (rank->is_all_local) {
        observer->local_job_size = rank->size;
        return;
    }
    observer->job_size = rank->size > observer->job_size ? rank->size : observer->job_size;
    list_add(&observer->ranks, (const void *)(uintptr_t)rank->number);
}

static int
compare_ranks(const void *left, const void *right)
{
    return ORDER((uintptr_t)left, (uintptr_t)right);
}

char *
observer_missing_ranks(struct observer *observer)
{
    const struct list *ranks = &observer->ranks;
    uint64_t seen = 0;

    list_sort(&observer->ranks, compare_ranks);
    for (size_t i = 0; i < ranks->count; i++)
        seen += !i || ranks->items[i] != ranks->items[i - 1];
    return seen < observer->job_size
               ? new_text(
                     "only %" PRIu64 " of the job's %" PRIu64
                     " ranks were seen, and the others may be on other hosts. Put "
                     "sdetool inside the launcher, as in `mpirun sdetool record -o run -- ./app`",
                     seen, observer->job_size)
               : NULL;
}

/* If the process has a file of its own, for SDE_PUBLISH, this removes only our link to it. */
static void
retire(struct observer *observer, struct sampler *sampler)
{
    int refusal = sampler->tracks.variables.refusal;

    sampler_rest(sampler);
    observer_note_trouble(observer, sampler_trouble(sampler));
    note_rank(observer, sampler);
    if (sampler->writer.path && !sampler->writer.error) {
        free(observer->last_file);
        observer->last_file = must(strdup(sampler->writer.path));
    }
    observer->merged_marks += sampler->marks.merged_marks;
    observer->refusal = refusal ? refusal : observer->refusal;
    observer->refusal_matters |= refusal && !atomic_load(&sampler->arena->header->finished_at);
    unlink(sampler->arena->name);
    tdelete(sampler->arena->name, &observer->by_path, text_compare);
    sampler_close(sampler);
}

/* Events are shown in the order in which they are first defined. So before the last sample of a
 * child, the processes that are older define theirs. */
void
observer_sample(struct observer *observer, enum sample_depth depth)
{
    size_t kept = 0, older = 0;

    FOR_EACH(const struct sampler, sampler, &observer->samplers)
        older = sampler->life == ARENA_DEAD ? sampler_index : older;
    arena_files_begin();
    FOR_EACH(struct sampler, sampler, &observer->samplers) {
        bool is_last = depth == SAMPLE_LAST || sampler->life == ARENA_DEAD;

        sampler_sample(sampler, is_last ? SAMPLE_LAST
                                : sampler_index < older && depth < SAMPLE_DEFINITIONS
                                    ? SAMPLE_DEFINITIONS
                                    : depth);
        observer->has_written |= sampler->writer.has_header;
        if (is_last) {
            retire(observer, sampler);
        } else {
            sampler_rest_if_crowded(sampler, kept);
            observer->samplers.items[kept++] = sampler;
        }
    }
    arena_files_end();
    observer->samplers.count = kept;
}

void
observer_explain(const struct observer *observer, bool has_intervals)
{
    if (observer->trouble)
        warning("error: the measurements are incomplete: %s", observer->trouble);
    if (observer->merged_marks)
        warning("warning: %" PRIu64 " marks came faster than they could be kept, and were added to "
                "later ones: raise the N of --mark",
                observer->merged_marks);
    if (observer->refusal && (observer->refusal_matters || has_intervals))
        variables_explain_refusal(observer->refusal);
}

static void
close_sampler(void *sampler)
{
    sampler_close(sampler);
}

void
observer_free(struct observer *observer)
{
    FOR_EACH(const struct sampler, sampler, &observer->samplers)
        tdelete(sampler->arena->name, &observer->by_path, text_compare);
    list_clear(&observer->samplers, close_sampler);
    list_clear(&observer->ranks, NULL);
    free(observer->last_file);
    free(observer->trouble);
}
