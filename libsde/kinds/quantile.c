/* A recorder's quantiles, which are modifiers, and the sorted copy that they are read from. */
#include <stdlib.h>

#include "base/memory.h"
#include "kinds/external.h"
#include "kinds/figure.h"
#include "kinds/metric.h"
#include "kinds/recorder.h"
#include "layout/bins.h"

/* The user's comparator must not run under the recorder's lock. So a reader borrows the sorted
 * copy, drops the lock while it sorts, and then returns the copy. A reader that finds the copy
 * borrowed already makes a temporary one of its own. */
struct loan {
    struct sdei_sorted sorted;
    size_t unsorted; /* the number of new elements that follow the end of `sorted` */
    uint64_t generation;
    bool is_own_copy;
};

/* Borrows the sorted copy, and appends the elements that it lacks, still unsorted. Returns false if
 * memory is out. The caller of this and of return_sorted() holds the recorder's lock. */
static bool
borrow_sorted(struct sdei_recorder *recorder, struct loan *loan)
{
    size_t size = recorder->sorted.element_size;

    *loan =
        (struct loan){recorder->sorted, sdei_recorder_measure(recorder) - recorder->sorted.count,
                      recorder->generation, recorder->lent_in != 0};

    unsigned char *space =
        loan->unsorted ? sdei_sorted_reserve(&loan->sorted, loan->unsorted) : NULL;

    if (loan->unsorted && !space)
        return false;
    if (loan->is_own_copy) {
        sdei_recorder_copy_measured(recorder, loan->unsorted, space);
        return true;
    }
    SDEI_FOR_EACH_QUEUE(queue, recorder) {
        if (queue->measured <= queue->sorted)
            continue;
        sdei_chunk_queue_copy(queue, queue->sorted, queue->measured, size, space);
        space += (queue->measured - queue->sorted) * size;
        queue->sorted = queue->measured;
    }
    recorder->sorted = sdei_sorted_empty_like(&loan->sorted);
    recorder->lent_in = sdei_fork_epoch();
    return true;
}

static void
return_sorted(struct sdei_recorder *recorder, struct loan *loan)
{
    if (loan->is_own_copy || loan->generation != recorder->generation) {
        sdei_sorted_clear(&loan->sorted);
    } else {
        recorder->sorted = loan->sorted;
        recorder->lent_in = 0;
    }
}

static bool
has_quantile_reader(const struct sdei_event *event)
{
    SDEI_FOR_EACH_WITH_MODIFIERS(const struct sdei_event, each, event)
        if (atomic_load(&each->readers) && sdei_event_source_if(each, &sdei_quantile_kind))
            return true;
    return false;
}

/* The recorder's `finish` operation. The user's comparator may be unloaded once the removal
 * returns. So if a quantile is still being read, this sorts all the elements into one run, from
 * which later reads can select without comparing. Threads that run it at the same time all leave
 * the same result. */
void
sdei_quantiles_finish(struct sdei_event *event, struct sdei_source *source)
{
    struct sdei_recorder *recorder = (struct sdei_recorder *)source;
    bool should_sort = has_quantile_reader(event) && !sdei_guard_own_pass(&recorder->guard);
    struct sdei_pass pass;
    struct loan loan;

    sdei_recorder_lock(recorder);
    if (!recorder->is_removed || !sdei_guard_enter(&recorder->guard, &pass)) {
        sdei_recorder_unlock(recorder);
        return;
    }
    if (should_sort && borrow_sorted(recorder, &loan)) {
        sdei_recorder_unlock(recorder);
        sdei_sorted_absorb(&loan.sorted, loan.unsorted);
        sdei_sorted_settle(&loan.sorted);
        sdei_recorder_lock(recorder);
    } else {
        loan.sorted = sdei_sorted_empty_like(&recorder->sorted);
    }
    sdei_sorted_clear(&recorder->sorted);
    sdei_recorder_forget_sorted(recorder);
    recorder->sorted = loan.sorted;
    sdei_guard_close(&recorder->guard);
    sdei_recorder_unlock(recorder);
    sdei_guard_leave(&pass);
}

enum selection {
    SELECTED,
    IS_EMPTY,
    FAILED,
};

static enum selection
select_from(const struct sdei_sorted *sorted, const struct sdei_source *quantile, void *output)
{
    int figure = sdei_figure_number(quantile);

    if (sorted->count == 0)
        return IS_EMPTY;

    size_t index = figure == SDEI_BINS_MINIMUM ? 0
                   : figure == SDEI_BINS_MAXIMUM
                       ? sorted->count - 1
                       : sdei_percentile_rank(sorted->count, (uint64_t)figure);

    memcpy(output, sdei_sorted_select(sorted, index), sorted->element_size);
    return SELECTED;
}

/* Copies the quantile's element to `output`. The caller holds the recorder's lock. This drops the
 * lock while the user's comparator runs, and takes it again. */
static enum selection
select_quantile(const struct sdei_source *quantile, void *output)
{
    struct sdei_recorder *recorder = sdei_figure_parent(quantile);
    enum selection result = FAILED;
    struct sdei_pass pass;
    struct loan loan;
    bool calls_user = sdei_guard_enter(&recorder->guard, &pass);

    /* If a user's comparator has a closed guard, sdei_quantiles_finish() has left a single run. */
    if (!calls_user && recorder->sorted.type == SDEI_NOT_BUILT_IN)
        return select_from(&recorder->sorted, quantile, output);
    if (borrow_sorted(recorder, &loan)) {
        if (calls_user)
            sdei_recorder_unlock(recorder);
        sdei_sorted_absorb(&loan.sorted, loan.unsorted);
        result = select_from(&loan.sorted, quantile, output);
        if (calls_user)
            sdei_recorder_lock(recorder);
        return_sorted(recorder, &loan);
    }
    if (calls_user)
        sdei_guard_leave(&pass);
    return result;
}

/* Other processes cannot sort the recorder, but can see what anybody last read. A metric with a
 * `floor` also stands for earlier lives, and is left alone. The caller holds the recorder's lock.
 */
static enum selection
select_and_show(const struct sdei_source *quantile, void *output)
{
    enum selection result = select_quantile(quantile, output);
    int type = ((const struct sdei_recorder *)sdei_figure_parent(quantile))->sorted.type;
    struct sdei_metric *metric = sdei_metric_of(quantile);

    if (result != SELECTED || type == SDEI_NOT_BUILT_IN || !metric || SDEI_LOAD(&metric->floor) ||
        (SDEI_LOAD(&metric->state) & SDEI_METRIC_FINAL))
        return result;
    SDEI_STORE(&metric->value, sdei_load_typed(output, type).bits);
    if (!(SDEI_LOAD(&metric->state) & SDEI_METRIC_COPIED))
        sdei_metric_change_state(metric, SDEI_METRIC_COPIED, 0);
    return result;
}

static void *
copy_quantile(struct sdei_source *quantile, bool is_take, uint64_t *length)
{
    struct sdei_recorder *recorder = sdei_figure_parent(quantile);
    size_t size = atomic_load(&recorder->element_size);
    void *copy = sdei_recorder_length(recorder) ? sdei_alloc_for_caller(size) : NULL;

    (void)is_take, (void)length;
    sdei_recorder_lock(recorder);

    bool is_selected = copy && size == recorder->sorted.element_size &&
                       select_and_show(quantile, copy) == SELECTED;

    sdei_recorder_unlock(recorder);
    if (is_selected)
        return copy;
    free(copy);
    return NULL;
}

static int
type_of(const struct sdei_source *quantile)
{
    return atomic_load(&((struct sdei_recorder *)sdei_figure_parent(quantile))->type);
}

static bool
quantile_is_numeric(const struct sdei_source *source)
{
    return type_of(source) != SDEI_NOT_BUILT_IN;
}

static bool
quantile_is_real(const struct sdei_source *source)
{
    return sdei_type_is_real(type_of(source));
}

static bool
sample_quantile(struct sdei_source *source, enum sdei_sampling sampling, struct sdei_sample *sample)
{
    struct sdei_recorder *recorder = sdei_figure_parent(source);

    (void)sampling;
    sdei_recorder_lock(recorder);

    int type = recorder->sorted.type;
    union sdei_typed element = {0};
    bool has_value = type != SDEI_NOT_BUILT_IN && select_and_show(source, &element) != FAILED;

    sdei_recorder_unlock(recorder);
    sample->level = sdei_load_typed(&element, type);
    return has_value;
}

/* If the recorder's earlier lives left a value in a quantile's metric, that is in
 * its `origin`, and its `floor` is 1. */
static void
show_quantile(struct sdei_source *source, struct sdei_metric *metric, enum sdei_showing showing)
{
    enum sdei_number_type type = sdei_number_type_of(type_of(source));
    bool has_past = showing == SDEI_SHOW_REVIVED && type == SDEI_LOAD(&metric->type) &&
                    (SDEI_LOAD(&metric->state) & SDEI_METRIC_COPIED) &&
                    (SDEI_LOAD(&metric->state) & SDEI_METRIC_FINAL);

    SDEI_STORE(&metric->origin, SDEI_LOAD(&metric->value));
    SDEI_STORE(&metric->floor, has_past);
    SDEI_STORE(&metric->type, (uint8_t)type);
    if (!has_past)
        sdei_metric_change_state(metric, 0, SDEI_METRIC_COPIED | SDEI_METRIC_ESTIMATE);
}

/* The sorted copy has only this life's elements, and those that were inherited too. If those are
 * not just the process's own, the copy is an estimate, and a reader goes by the octaves instead.
 * The caller holds the recorder's lock. */
static void
copy_to_metric(const struct sdei_source *source, struct sdei_metric *metric,
               const struct sdei_metric *parent, bool is_final)
{
    const struct sdei_recorder *recorder = sdei_figure_parent(source);
    bool has_own = sdei_recorder_own_length(recorder, parent),
         has_past = atomic_load(&metric->floor);
    union sdei_typed element = {0};

    if (has_own && select_quantile(source, &element) == FAILED)
        return;
    atomic_store(&metric->value, has_own ? sdei_load_typed(&element, type_of(source)).bits
                                         : atomic_load(&metric->origin));
    sdei_metric_change_state(
        metric,
        (has_own || has_past ? SDEI_METRIC_COPIED : 0) |
            (has_own && atomic_load(&parent->floor) ? SDEI_METRIC_ESTIMATE : 0) |
            (is_final ? SDEI_METRIC_FINAL : 0),
        SDEI_METRIC_COPIED);
}

static void
refresh_quantile(struct sdei_source *source, bool is_final)
{
    struct sdei_recorder *recorder = sdei_figure_parent(source);
    struct sdei_metric *metric = sdei_metric_of(source),
                       *parent = sdei_metric_of(&recorder->source);

    if (!metric || !parent || !sdei_lock_is_in_reach(&recorder->lock))
        return;
    sdei_recorder_lock(recorder);
    if (!recorder->is_removed && recorder->sorted.type != SDEI_NOT_BUILT_IN) {
        sdei_octaves_update(recorder, parent);
        copy_to_metric(source, metric, parent, is_final);
    }
    sdei_recorder_unlock(recorder);
}

const struct sdei_kind sdei_quantile_kind = {
    SDEI_FIGURE_ROW,
    .form = SDEI_FORM_COPY,
    .needs = SDEI_NEEDS_SAVING | SDEI_NEEDS_SAMPLING,
    .sample = sample_quantile,
    .copy_out = copy_quantile,
    .show = show_quantile,
    .disown = sdei_metric_disown_copy,
    .refresh = refresh_quantile,
    .is_real = quantile_is_real,
    .is_numeric = quantile_is_numeric,
};
