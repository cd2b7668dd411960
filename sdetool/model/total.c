#include "model/total.h"

#include <math.h>

struct sum {
    struct total total;
    size_t contributors;
    long double weight, weighted;
    __int128_t integers;
    bool lacks_a_value;
};

const struct list *
extent_list(const struct extent *extent, size_t place)
{
    const struct list *ranks = &extent->event->rank_events;

    if (extent->process_events)
        return place ? NULL : extent->process_events;
    return place < ranks->count ? &((const struct rank_event *)ranks->items[place])->process_events
                                : NULL;
}

struct extent
extent_of_rank_event(const struct rank_event *rank_event)
{
    const struct process_event *first = rank_event->process_events.items[0];

    return (struct extent){rank_event->event, &rank_event->process_events,
                           first->process->run->baseline};
}

struct extent
extent_of_event(const struct event *event)
{
    return (struct extent){event, NULL, extent_of_rank_event(event->rank_events.items[0]).since};
}

static void
add_doubts(struct total *total, const struct process_event *process_event)
{
    const struct process *process = process_event->process;
    bool is_sound = !process_event->is_not_final && !process_event->is_stale &&
                    !process->run->incomplete && !process->run->is_doubtful;

    total->is_incomplete = process->run->incomplete;
    total->is_final &= is_sound && process->has_ended;
    total->is_current &= is_sound && (process->has_ended || process->is_current);
    total->is_stale |= process_event->is_stale;
    total->has_loss |= process->is_gone && (!process->has_ended || process_event->is_not_final);
    total->is_estimate |= process_event->is_estimate;
    total->is_too_large |= process_event->is_too_large;
}

/* A NaN must not be hidden. In a recorder it is the highest element, and so not the lowest. */
static struct sde_value
extreme_of(const struct event *event, struct sde_value left, struct sde_value right)
{
    bool is_maximum = event->merge == SDEI_MERGE_MAXIMUM;

    if (isnan(left.real) || isnan(right.real))
        return !isnan(left.real) == (is_maximum || !event->parent) ? right : left;
    return value_is_less(left, right) == is_maximum ? right : left;
}

/* Only the whole sum has to fit, so the order of the processes does not matter. */
static void
add_to_sum(struct sum *sum, struct sde_value value)
{
    struct sde_value *all = &sum->total.value;

    if (all->type == SDE_TYPE_REAL)
        *all = value_of_real(all->real + value.real);
    else if (value.type == SDE_TYPE_REAL)
        *all = sum->integers ? value_of_real((double)sum->integers + value.real) : value;
    else
        *all = value_of_sum(sum->integers += value.integer);
}

static void
add_value(struct sum *sum, const struct process_event *process_event, struct sde_value value,
          enum sdei_merge merge)
{
    struct total *total = &sum->total;
    double weight =
        process_event->parent ? process_event->parent->value.real : 1.0 + process_event->folded;

    if (merge != SDEI_MERGE_SUM && weight <= 0)
        return;
    sum->lacks_a_value |= value.type == SDE_TYPE_NONE && process_event->is_stale;
    if (value.type == SDE_TYPE_NONE)
        return;
    sum->weight += weight;
    sum->weighted += weight * value_exactly(value);
    if (!total->largest || value_is_less(total->largest->value, process_event->value))
        total->largest = process_event;
    sum->contributors++;
    if (merge == SDEI_MERGE_SUM && !event_is_state(process_event->rank_event->event))
        add_to_sum(sum, value);
    else if (sum->contributors == 1)
        total->value = value;
    else if (event_is_state(process_event->rank_event->event))
        total->is_mixed |= value_exactly(value) != value_exactly(total->value);
    else if (merge == SDEI_MERGE_MAXIMUM || merge == SDEI_MERGE_MINIMUM)
        total->value = extreme_of(process_event->rank_event->event, total->value, value);
    else if (value.type == SDE_TYPE_REAL || !process_event->parent)
        total->value = value_of_real((double)(sum->weighted / sum->weight));
    else
        total->value =
            value_of_integer(value_of_real((double)(sum->weighted / sum->weight)).integer);
}

bool
total_distribution(struct extent extent, struct distribution *all)
{
    bool has_any = false;

    *all = (struct distribution){0};
    FOR_EACH_IN_EXTENT(each, &extent) {
        const struct process_event *collection = each->parent ? each->parent : each;
        const struct details *now = collection->details;
        const struct details *before = snapshot_precedes_reset(extent.since, collection)
                                           ? NULL
                                           : snapshot_find(extent.since, collection)->details;

        if (!now || !now->has_distribution) {
            if (!collection->value.integer)
                continue;
            distribution_free(all);
            return false;
        }

        struct distribution gain = distribution_since(
            &now->distribution, before ? &before->distribution : &(struct distribution){0});

        has_any = distribution_add(all, &gain);
        distribution_free(&gain);
        if (!has_any) {
            distribution_free(all);
            return false;
        }
    }
    return has_any;
}

/* They do not have all the values if a life of a recorder was not numeric. After a reset, those of
 * the window cannot be told from those of earlier lives. */
static bool
are_buckets_right(struct extent extent, struct total total, const struct distribution *all)
{
    uint64_t count = 0;

    FOR_EACH_IN_EXTENT(each, &extent) {
        if (each->parent && each->is_estimate &&
            snapshot_precedes_reset(extent.since, each->parent))
            return false;
        count += each->parent ? (uint64_t)each->parent->value.integer : 0;
    }
    return extent.since || !total.is_final || !all->scale || count == distribution_count(all);
}

/* For a figure such as a quantile. What one process has said of all its values is better than what
 * its buckets say. */
static void
settle_figure(struct sum *sum, struct extent extent)
{
    struct total *total = &sum->total;
    struct distribution all;

    if (event_kind(extent.event->parent)->has_entries)
        return;
    total->is_estimate |= (extent.since && extent.since->count) ||
                          (sum->contributors > 1 && extent.event->merge == SDEI_MERGE_MEAN);
    if (total->is_estimate && total_distribution(extent, &all)) {
        total->value = distribution_figure(&all, extent.event->figure);
        total->is_estimate = !are_buckets_right(extent, *total, &all);
        distribution_free(&all);
    }
    total->is_estimate &= total->value.type != SDE_TYPE_NONE;
}

/* A region's longest entry lies in the window if it has changed there. Otherwise it is only an
 * upper bound for those that do. */
static struct sde_value
longest_since(struct sum *sum, const struct process_event *each, const struct snapshot *since)
{
    if (each->value.integer != snapshot_find(since, each)->value.integer)
        return each->value;
    if (each->parent->value.integer == snapshot_find(since, each->parent)->value.integer)
        return (struct sde_value){0};
    sum->total.is_estimate = true;
    return each->value;
}

/* A reset moves every reader's zero, so a count's change is then its new value. A group's cannot
 * be told. Nor can that of a value which is stale. */
static struct sde_value
value_since(struct sum *sum, const struct process_event *each, const struct snapshot *since)
{
    const struct event *event = each->rank_event->event;
    struct sde_value before = snapshot_find(since, each)->value;

    if (each->parent && event->parent && event_kind(event->parent)->has_entries &&
        !event_is_flow(event) && since && since->count)
        return longest_since(sum, each, since);
    if (!event_is_flow(event) || each->value.type == SDE_TYPE_NONE || !since || !since->count)
        return each->value;
    if (each->is_stale)
        return (struct sde_value){0};
    if (!snapshot_precedes_reset(since, each))
        return value_subtract(each->value, before);
    if (event_kind(event)->sees_increments || event_is_instant(event))
        return each->value;
    sum->total.is_stale = sum->lacks_a_value = true;
    return (struct sde_value){0};
}

static bool
has_event_in(const struct event *event, const struct process *process)
{
    const struct rank_event *rank_event = event_find_rank_event(event, process->rank);

    for (size_t i = 0; rank_event && i < rank_event->process_events.count; i++)
        if (((const struct process_event *)rank_event->process_events.items[i])->process == process)
            return true;
    return false;
}

/* A process that has no such member, and whose family is full, may have counted the value in its
 * shared member. */
static bool
may_be_shared(const struct event *member)
{
    const struct event *shared = member->family ? member->family->shared : NULL;

    if (shared && shared != member)
        FOR_EACH_IN_EXTENT(each, (&(struct extent){shared, NULL, NULL}))
            if (each->value.integer && !has_event_in(member, each->process))
                return true;
    return false;
}

struct total
total_over(struct extent extent)
{
    const struct event *event = extent.event;
    struct sum sum = {.total = {.is_final = true, .is_current = true}};
    const struct process_event *inheritor = NULL;

    FOR_EACH_IN_EXTENT(each, &extent) {
        add_doubts(&sum.total, each);
        if (each->is_inherited)
            inheritor = each;
        else
            add_value(&sum, each, value_since(&sum, each, extent.since), event->merge);
    }
    /* An inherited level is its parent's, and counts only if we see nobody else who has one. */
    if (inheritor && !sum.contributors)
        add_value(&sum, inheritor, inheritor->value, event->merge);
    sum.total.is_too_large |= sum.contributors && sum.total.value.type == SDE_TYPE_NONE;
    if (event->parent && event->merge != SDEI_MERGE_SUM)
        settle_figure(&sum, extent);
    sum.total.is_estimate |= !extent.process_events && may_be_shared(event);
    if (event_kind(event)->has_top_counts) { /* its size is exact all the same */
        sum.total.has_partial_top = sum.total.is_estimate || sum.contributors > 1;
        sum.total.is_estimate = false;
    }
    if (sum.lacks_a_value || sum.total.is_mixed || sum.total.is_too_large)
        sum.total.value = (struct sde_value){0};
    sum.total.is_current &= !sum.total.is_final && !sum.total.is_too_large;
    sum.total.is_final &= !sum.total.is_too_large;
    return sum.total;
}

struct total
total_at_present(struct extent extent)
{
    const struct event *event = extent.event;
    struct list running = {0};

    if (event_is_instant(event) && !event->parent && !event_kind(event)->modifiers)
        FOR_EACH_IN_EXTENT(each, &extent)
            if (!each->process->is_gone)
                list_add(&running, each);
    if (running.count)
        extent.process_events = &running;

    struct total total = total_over(extent);

    list_clear(&running, NULL);
    return total;
}

const char *
total_doubt(struct total total)
{
    if (total.is_stale || total.is_too_large)
        return total.value.type == SDE_TYPE_NONE && !total.is_mixed ? "unavailable" : "stale";
    return total.is_incomplete ? "incomplete" : total.is_estimate ? "estimate" : NULL;
}

const struct top_counts *
total_top_counts(const struct event *event, struct total total)
{
    static const struct top_counts empty;

    if (!event_kind(event)->has_top_counts || !total.largest)
        return NULL;
    if (total.largest->details && total.largest->details->has_top)
        return &total.largest->details->top;
    return total.largest->value.integer ? NULL : &empty;
}
