#include "model/threads.h"

#include <stdlib.h>

#include "util/memory.h"

static int
compare_serials(const void *left, const void *right)
{
    return ORDER(((const struct thread_value *)left)->serial,
                 ((const struct thread_value *)right)->serial);
}

static int
compare_ids(const void *left_item, const void *right_item)
{
    const struct thread_value *left = left_item, *right = right_item;

    return left->pid != right->pid ? ORDER(left->pid, right->pid) : ORDER(left->tid, right->tid);
}

size_t
thread_values_merge(struct thread_value *values, size_t count)
{
    size_t kept = 0;

    qsort(values, count, sizeof *values, compare_serials);
    for (size_t i = 0; i < count; i++) {
        if (kept && values[kept - 1].serial == values[i].serial)
            values[kept - 1].value =
                (int64_t)((uint64_t)values[kept - 1].value + (uint64_t)values[i].value);
        else
            values[kept++] = values[i];
    }
    return kept;
}

static void
add_process(struct threads *threads, const struct process_event *each, const struct details *before)
{
    const struct details *now = each->details;

    for (size_t i = 0; i < now->thread_count; i++) {
        struct thread_value thread = now->threads[i];
        const struct thread_value *past =
            before && before->thread_count ? bsearch(&thread, before->threads, before->thread_count,
                                                     sizeof thread, compare_serials)
                                           : NULL;

        thread.value = (int64_t)((uint64_t)thread.value - (past ? (uint64_t)past->value : 0));
        thread.pid = each->process->pid;
        threads->all[threads->count++] = thread;
    }
}

bool
threads_over(struct extent extent, struct total total, struct threads *threads)
{
    const struct snapshot *since = event_is_instant(extent.event) ? NULL : extent.since;
    uint64_t rest = (uint64_t)total.value.integer;
    double sum = 0, maximum = 0;
    size_t most = 0;

    FOR_EACH_IN_EXTENT(each, &extent)
        most += each->details && each->details->has_threads ? each->details->thread_count + 1 : 0;
    if (!most || total.value.type != SDE_TYPE_INTEGER)
        return false;
    *threads = (struct threads){.all = new_zeroed(most, sizeof *threads->all)};
    FOR_EACH_IN_EXTENT(each, &extent)
        if (each->details)
            add_process(threads, each,
                        snapshot_precedes_reset(since, each) ? NULL
                                                             : snapshot_find(since, each)->details);
    qsort(threads->all, threads->count, sizeof *threads->all, compare_ids);
    for (size_t i = 0; i < threads->count; i++) {
        double value = (double)threads->all[i].value;

        rest -= (uint64_t)threads->all[i].value;
        threads->has_several_processes |= threads->all[i].pid != threads->all[0].pid;
        sum += value;
        maximum = value > maximum ? value : maximum;
    }
    threads->imbalance =
        sum > 0 && threads->count > 1 ? maximum / (sum / (double)threads->count) : 0;
    if (rest)
        threads->all[threads->count++] =
            (struct thread_value){.value = (int64_t)rest, .name = OTHER_THREADS};
    return true;
}
