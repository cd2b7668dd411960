#include "model/replay.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "model/records.h"
#include "util/fail.h"
#include "util/memory.h"
#include "util/output.h"
#include "util/progress.h"
#include "util/text.h"

enum {
    MOST_NAMED_IN_WARNINGS = 10,
};

static int
is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* An arena is left there by a process on another host that outlived its sdetool. */
static void
find_files(struct run *run, const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, versionsort), arenas = 0;

    if (count < 0)
        fail(EXIT_USAGE, "cannot read the folder '%s': %s", folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;

        if (text_ends_with(name, FORMAT_EXTENSION))
            run_add_process(run)->stream =
                (struct stream){.path = new_text("%s/%s", folder, name), .limit = UINT64_MAX};
        arenas += text_ends_with(name, SDEI_ARENA_EXTENSION);
        free(entries[i]);
    }
    free(entries);
    if (arenas)
        warning("warning: %d processes are not in the recording, but have left their counts beside "
                "it: see `sdetool stat --published` on '%s'",
                arenas, folder);
}

static void
complain(struct process *process, enum stream_result result, unsigned version)
{
    const char *path = process->stream.path;

    if (result == STREAM_TOO_NEW)
        fail(EXIT_USAGE,
             "'%s' has format version %u, and this sdetool reads only up to %d: use a "
             "newer sdetool",
             path, version, FORMAT_VERSION);
    if (process->is_broken)
        return;
    process->is_broken = true;
    process->has_ended = process->is_current = false;
    if (result == STREAM_UNREADABLE)
        warning("warning: cannot read '%s': %s", path, strerror(errno));
    else if (result == STREAM_FOREIGN)
        warning("warning: '%s' is not a recording, and is skipped", path);
    else
        warning("warning: '%s' is %s near byte %" PRIu64 "; what comes before is used", path,
                result == STREAM_TORN ? "cut short" : "damaged", process->stream.offset);
}

/* Applies records up to the next one with a time, which it leaves pending. False at the end. */
static bool
advance(struct run *run, struct process *process, const struct visitor *visitor)
{
    struct record *record = &process->pending;
    enum stream_result result = record->is_damaged ? STREAM_DAMAGED : STREAM_RECORD;

    while (result == STREAM_RECORD &&
           (result = stream_next(&process->stream, record)) == STREAM_RECORD) {
        if (record_take_time(run, process, record))
            return true;
        record_apply(run, process, record, visitor);
        result = record->is_damaged ? STREAM_DAMAGED : STREAM_RECORD;
    }
    if (result != STREAM_END)
        complain(process, result, record->type);
    stream_rest(&process->stream);
    return false;
}

static uint64_t
total_bytes(const struct run *run)
{
    uint64_t total = 0;
    struct stat file;

    FOR_EACH(const struct process, process, &run->processes)
        total += stat(process->stream.path, &file) == 0 ? (uint64_t)file.st_size : 0;
    return total;
}

/* The first sample of a process that was attached to stands for all the time before. */
static bool
is_after(const struct process *process, int64_t time)
{
    return process->time > time && !(process->was_attached && process->time == process->start);
}

/* Nothing can change its values up to this time, and what it had not registered had counted 0. */
static void
cut_off(struct process *process)
{
    process->has_ended = true;
    FOR_EACH(struct process_event, each, &process->process_events) {
        const struct event *event = each->rank_event->event;

        if (!each->value.type && !each->is_stale && event->order && event_is_flow(event) &&
            !(event_kind(event)->needs & SDEI_NEEDS_CALLING))
            each->value = value_of_integer(0);
    }
}

/* Reads one file after another, up to a time on the wall clock. */
static void
read_all(struct run *run, const struct visitor *visitor, int64_t until)
{
    uint64_t total = total_bytes(run), done = 0;

    FOR_EACH(struct process, process, &run->processes) {
        bool has_more;

        while ((has_more = advance(run, process, visitor)) && !is_after(process, until)) {
            record_apply(run, process, &process->pending, visitor);
            progress_show("Reading", done + process->stream.offset, total);
        }
        if (has_more)
            cut_off(process);
        stream_rest(&process->stream);
        done += process->stream.offset;
    }
    progress_show("", total, total);
}

static void
warn_of_missing_ranks(const struct run *run, const char *folder)
{
    bool *is_present = run_present_ranks(run);
    uint64_t missing = 0;

    for (uint64_t rank = 0; rank < run->size; rank++)
        if (!is_present[rank] && ++missing <= MOST_NAMED_IN_WARNINGS)
            warning("warning: rank %" PRIu64 " of %" PRIu64 " is missing: there is no sound file "
                    "'%s/rank%" PRIu64 "-*.sde'",
                    rank, run->size, folder, rank);
    if (missing > MOST_NAMED_IN_WARNINGS)
        warning("warning: %" PRIu64 " ranks are missing in all", missing);
    free(is_present);
}

static int
compare_identities(const void *left_item, const void *right_item)
{
    const struct process *left = left_item, *right = right_item;

    return left->start != right->start ? ORDER(left->start, right->start)
           : left->pid != right->pid   ? ORDER(left->pid, right->pid)
                                       : ORDER(left->rank, right->rank);
}

/* The job's hash in a name such as "rank0-JOB-PID.sde", or -1. */
static long long
job_of(const struct process *process)
{
    char digits[9];

    return sscanf(strrchr(process->stream.path, '/'), "/rank%*[0-9]-%8[0-9a-f]", digits) == 1 &&
                   strlen(digits) == sizeof digits - 1
               ? strtoll(digits, NULL, 16)
               : -1;
}

static void
doubt(struct run *run, const struct process *process, const char *cause)
{
    if (!run->is_doubtful)
        warning("warning: no total is final, since '%s' %s", process->stream.path, cause);
    run->is_doubtful = true;
}

static void
check_files(struct run *run)
{
    struct list sorted = {0};
    long long job = -1;

    FOR_EACH(const struct process, process, &run->processes) {
        if (process->is_broken ||
            (!process->process_events.count && !process->has_ended && !process->is_current))
            doubt(run, process, "may lack events");
        if (job >= 0 && job_of(process) >= 0 && job_of(process) != job)
            doubt(run, process, "is named for another job than the files before it");
        job = job >= 0 ? job : job_of(process);
        if (process->is_identified)
            list_add(&sorted, process);
    }
    list_sort(&sorted, compare_identities);
    for (size_t i = 1; i < sorted.count; i++)
        if (!compare_identities(sorted.items[i - 1], sorted.items[i]) &&
            ((const struct process *)sorted.items[i])->process_events.count)
            doubt(run, sorted.items[i], "is a copy of another file, and is counted again");
    list_clear(&sorted, NULL);
}

void
replay_open_recording(struct run *run, const char *folder)
{
    find_files(run, folder);
    FOR_EACH(const struct process, process, &run->processes)
        output_protect_input(process->stream.path);
    read_all(run, NULL, INT64_MAX);
    if (!run->size)
        fail(EXIT_USAGE, "'%s' holds no recording: make one with `sdetool record -o`", folder);
    warn_of_missing_ranks(run, folder);
    check_files(run);
    if (run->incomplete)
        warning("warning: the recording is incomplete: %s", run->incomplete);
}

/* A file may have grown since, but each pass must see the same. */
static void
rewind_run(struct run *run)
{
    FOR_EACH(struct event, event, &run->events)
        event->marks = event->errors = 0;
    paths_free(&run->paths);
    profile_free(&run->profile);
    run->entries_without_path = run->entries_without_slice = 0;
    FOR_EACH(struct process, process, &run->processes) {
        if (process->stream.limit == UINT64_MAX)
            process->stream.limit = process->stream.offset;
        process->stream.offset = 0;
        process->pending = (struct record){0};
        process->process_events_defined = 0;
        process->time = 0;
        list_clear(&process->paths, NULL);
        list_clear(&process->places, free);
        process->is_profiled = false;
        FOR_EACH(struct process_event, process_event, &process->process_events) {
            process_event->value = (struct sde_value){0};
            process_event->is_stale = process_event->is_inherited = false;
            process_event->is_not_final = process_event->is_estimate = false;
            details_free(process_event->details);
            process_event->details = NULL;
        }
    }
}

void
replay_again(struct run *run, const struct visitor *visitor)
{
    rewind_run(run);
    read_all(run, visitor, INT64_MAX);
}

void
replay_until(struct run *run, int64_t time)
{
    rewind_run(run);
    read_all(run, NULL, run->start + time);
}

/* Restores a heap of processes, with the earliest pending record on top, from `place` down. */
static void
sift_down(const struct list *heap, size_t place)
{
    struct process **items = (struct process **)heap->items;

    for (size_t child; (child = 2 * place + 1) < heap->count; place = child) {
        struct process *parent = items[place];

        child += child + 1 < heap->count && items[child + 1]->time < items[child]->time;
        if (parent->time <= items[child]->time)
            return;
        items[place] = items[child];
        items[child] = parent;
    }
}

void
replay_merged(struct run *run, const struct visitor *visitor)
{
    uint64_t total = total_bytes(run), done = 0;
    struct list heap = {0};

    rewind_run(run);
    FOR_EACH(struct process, process, &run->processes)
        if (advance(run, process, visitor))
            list_add(&heap, process);
    for (size_t place = heap.count / 2; place-- > 0;)
        sift_down(&heap, place);
    while (heap.count) {
        struct process *earliest = heap.items[0];
        uint64_t before = earliest->stream.offset;

        record_apply(run, earliest, &earliest->pending, visitor);
        if (!advance(run, earliest, visitor))
            heap.items[0] = heap.items[--heap.count];
        sift_down(&heap, 0);
        done += earliest->stream.offset - before;
        progress_show("Exporting", done, total);
    }
    progress_show("", total, total);
    list_clear(&heap, NULL);
}
