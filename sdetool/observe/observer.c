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

static int
compare_paths(const void *left, const void *right)
{
    return strcmp(left, right);
}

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
    if (tfind(path, &observer->by_path, compare_paths))
        return;

    struct sampler *sampler =
        sampler_open(arena_file_open(path, true), &observer->choice, &observer->destination);

    if (sampler->arena->is_foreign && !takes_foreign) {
        sampler_close(sampler);
        return;
    }
    sampler_rest_if_crowded(sampler, observer->samplers.count);
    must(tsearch(sampler->arena->name, &observer->by_path, compare_paths));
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

/* If the process has a file of its own, for SDE_PUBLISH, this removes only our link to it. */
static void
retire(struct observer *observer, struct sampler *sampler)
{
    int refusal = sampler->tracks.variables.refusal;

    sampler_rest(sampler);
    observer_note_trouble(observer, sampler_trouble(sampler));
    observer->merged_marks += sampler->extras.merged_marks;
    observer->lost_events += sampler->extras.lost_events;
    observer->refusal = refusal ? refusal : observer->refusal;
    observer->refusal_matters |= refusal && !atomic_load(&sampler->arena->header->finished_at);
    unlink(sampler->arena->name);
    tdelete(sampler->arena->name, &observer->by_path, compare_paths);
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
    if (observer->lost_events)
        warning("warning: there were too many different stacks, and %" PRIu64
                " events are unsampled",
                observer->lost_events);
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
        tdelete(sampler->arena->name, &observer->by_path, compare_paths);
    list_clear(&observer->samplers, close_sampler);
    free(observer->trouble);
}
