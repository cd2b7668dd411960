#include "show/rows.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>

#include "protocol/clock.h"
#include "show/totals.h"
#include "util/memory.h"

#define LINGERING (5 * NANOSECONDS_PER_SECOND)

static uint32_t
hash_of(const struct row *row)
{
    const uint64_t key[] = {row->event->id, row->pid, row->thread.serial};

    return sdei_hash(key, sizeof key);
}

static bool
is_same_row(const void *left_item, const void *right_item)
{
    const struct row *left = left_item, *right = right_item;

    return left->event == right->event && left->pid == right->pid &&
           left->process_start == right->process_start &&
           left->thread.serial == right->thread.serial;
}

/* Gives the row that is like `now` its value, and the rate since its last. */
static struct row *
update(struct rows *rows, enum row_view view, struct row now)
{
    struct row *row = sdei_table_find(&rows->by_key[view], hash_of(&now), is_same_row, &now);

    if (!row) {
        row = new_zeroed(1, sizeof *row);
        for (size_t i = 0; i < ROW_HISTORY; i++)
            row->history[i] = NAN;
        list_add(&rows->all[view], row);
        hash_table_add(&rows->by_key[view], hash_of(&now), row);
    }
    now.rate = event_is_flow(now.event) && row->value.type != SDE_TYPE_NONE &&
                       now.value.type != SDE_TYPE_NONE
                   ? value_subtract(now.value, row->value).real * 1e9 /
                         (double)(now.updated_at - row->updated_at)
                   : NAN;
    memcpy(now.history, row->history + 1, sizeof now.history - sizeof *now.history);
    now.resets = row->resets;
    *row = now;
    return row;
}

static void
set_rate(struct row *row, double rate)
{
    row->rate = rate;
    row->history[ROW_HISTORY - 1] = event_is_flow(row->event)          ? rate
                                    : row->value.type != SDE_TYPE_NONE ? row->value.real
                                                                       : NAN;
}

static const char *
doubt_of(struct total total)
{
    return total.is_too_large   ? "too large"
           : total_doubt(total) ? total_doubt(total)
           : total.is_mixed     ? "states differ"
                                : "";
}

/* Returns the process's rate. */
static double
update_process(struct rows *rows, const struct process_event *each, int64_t now)
{
    const struct process *process = each->process;
    struct extent extent = {each->rank_event->event, &(struct list){(void *[]){(void *)each}, 1},
                            NULL};
    struct total total = total_over(extent);
    struct row like = {extent.event,
                       process->pid,
                       process->rank,
                       process->start,
                       .value = total.value,
                       .doubt = process->is_gone && !total.is_stale ? "ended" : doubt_of(total),
                       .updated_at = now};
    struct row *row = update(rows, VIEW_BY_PROCESS, like);
    struct threads threads = {0};
    uint64_t resets = each->details ? each->details->resets : 0;
    bool was_reset = row->resets != resets;

    row->resets = resets;
    set_rate(row, total.is_stale || was_reset ? NAN : row->rate);
    threads_over(extent, total, &threads);
    for (size_t i = 0; i < threads.count; i++) {
        like.thread = threads.all[i];
        like.value = value_of_integer(like.thread.value);

        struct row *thread_row = update(rows, VIEW_BY_THREAD, like);

        /* The other threads gain all the counts of one that exits, at a stroke. */
        set_rate(thread_row, like.thread.tid && !was_reset ? thread_row->rate : NAN);
    }
    free(threads.all);
    return row->rate;
}

/* An event's rate is the sum of its processes', since one that has just been found brings its whole
 * past into the total. */
static void
update_event(struct rows *rows, const struct event *event, int64_t now)
{
    struct extent extent = extent_of_event(event);
    struct total total = total_at_present(extent);
    double rate = NAN;

    FOR_EACH_IN_EXTENT(each, &extent) {
        double own = each->process->pid ? update_process(rows, each, now) : NAN;

        rate = isnan(rate) ? own : isnan(own) ? rate : rate + own;
    }
    set_rate(update(rows, VIEW_BY_EVENT,
                    (struct row){event, .value = total.value, .doubt = doubt_of(total),
                                 .updated_at = now}),
             total.is_stale || event->merge != SDEI_MERGE_SUM ? NAN : rate);
}

/* A thread's row goes at once, since its counts have moved to another. */
static void
drop_old_rows(struct rows *rows, enum row_view view, int64_t now)
{
    struct list *all = &rows->all[view];
    size_t kept = 0;

    FOR_EACH(struct row, row, all) {
        bool has_ended = view != VIEW_BY_THREAD || !strcmp(row->doubt, "ended");

        if (row->updated_at != now)
            row->rate = NAN;
        if (now - row->updated_at > (has_ended ? LINGERING : 0))
            free(row);
        else
            all->items[kept++] = row;
    }
    if (kept == all->count)
        return;
    all->count = kept;
    sdei_table_forget(&rows->by_key[view]);
    FOR_EACH(struct row, row, all)
        hash_table_add(&rows->by_key[view], hash_of(row), row);
}

void
rows_update(struct rows *rows, const struct run *run, int64_t now)
{
    struct list events = run_chosen_with_modifiers(run);

    FOR_EACH(const struct event, event, &events)
        if (totals_has_row(event))
            update_event(rows, event, now);
    for (enum row_view view = 0; view < VIEWS; view++)
        drop_old_rows(rows, view, now);
    rows->running = 0;
    FOR_EACH(const struct process, process, &run->processes)
        rows->running += !process->is_gone && process->process_events.count;
    list_clear(&events, NULL);
}

static int
compare_by_process(const void *left_item, const void *right_item)
{
    const struct row *left = left_item, *right = right_item;

    return left->pid != right->pid ? ORDER(left->pid, right->pid)
           : left->event->id != right->event->id
               ? ORDER(left->event->id, right->event->id)
               : ORDER(left->thread.tid - 1, right->thread.tid - 1);
}

static int
compare_by_name(const void *left, const void *right)
{
    int order = strverscmp(((const struct row *)left)->event->name,
                           ((const struct row *)right)->event->name);

    return order ? order : compare_by_process(left, right);
}

/* The highest comes first, and one that is missing last. */
static int
compare_numbers(double left, double right)
{
    return isnan(left) || isnan(right) ? !!isnan(left) - !!isnan(right) : ORDER(right, left);
}

static int
compare_by_rate(const void *left, const void *right)
{
    int order =
        compare_numbers(((const struct row *)left)->rate, ((const struct row *)right)->rate);

    return order ? order : compare_by_process(left, right);
}

static int
compare_by_value(const void *left_item, const void *right_item)
{
    const struct row *left = left_item, *right = right_item;
    int order = compare_numbers(left->value.type ? left->value.real : NAN,
                                right->value.type ? right->value.real : NAN);

    return order ? order : compare_by_process(left, right);
}

struct list
rows_select(const struct rows *rows, enum row_view view, const char *filter, enum row_order order,
            bool is_reversed)
{
    static int (*const comparators[])(const void *, const void *) = {
        compare_by_rate, compare_by_value, compare_by_name, compare_by_process};
    struct list chosen = {0};

    FOR_EACH(const struct row, row, &rows->all[view])
        if (strcasestr(row->event->name, filter) || strcasestr(row->thread.name, filter) ||
            fnmatch(filter, row->event->name, FNM_CASEFOLD) == 0)
            list_add(&chosen, row);
    list_sort(&chosen, comparators[order]);
    for (size_t i = 0; is_reversed && i < chosen.count / 2; i++) {
        void *first = chosen.items[i];

        chosen.items[i] = chosen.items[chosen.count - 1 - i];
        chosen.items[chosen.count - 1 - i] = first;
    }
    return chosen;
}

void
rows_free(struct rows *rows)
{
    for (enum row_view view = 0; view < VIEWS; view++) {
        sdei_table_forget(&rows->by_key[view]);
        list_clear(&rows->all[view], free);
    }
}
