#include "model/total.h"

#include "base/value.h"

struct sum {
    struct total total;
    size_t contributors;
    double weight, weighted;
};

struct sde_value
value_of_integer(int64_t integer)
{
    return (struct sde_value){SDE_TYPE_INTEGER, integer, (double)integer};
}

struct sde_value
value_of_real(double real)
{
    return (struct sde_value){SDE_TYPE_REAL, sdei_value_round(sdei_real(real)), real};
}

struct sde_value
value_add(struct sde_value left, struct sde_value right, int sign)
{
    if (left.type == SDE_TYPE_REAL || right.type == SDE_TYPE_REAL)
        return value_of_real(left.real + sign * right.real);
    return value_of_integer(
        (int64_t)((uint64_t)left.integer + (uint64_t)sign * (uint64_t)right.integer));
}

long double
value_exactly(struct sde_value value)
{
    return value.type == SDE_TYPE_REAL ? (long double)value.real : (long double)value.integer;
}

static void
add_process_event(struct sum *sum, const struct process_event *process_event, enum sdei_merge merge)
{
    struct total *total = &sum->total;
    double weight = process_event->parent ? process_event->parent->value.real : 1;

    total->is_incomplete = process_event->process->run->incomplete;
    total->is_final &=
        process_event->process->has_ended && !process_event->is_stale && !total->is_incomplete;
    total->is_estimate |= process_event->is_estimate;
    if (process_event->value.type == SDE_TYPE_NONE || (merge != SDEI_MERGE_SUM && weight <= 0))
        return;
    sum->weight += weight;
    sum->weighted += weight * process_event->value.real;
    if (!total->largest ||
        value_exactly(process_event->value) > value_exactly(total->largest->value))
        total->largest = process_event;
    if (sum->contributors++ == 0)
        total->value = process_event->value;
    else if (merge == SDEI_MERGE_SUM)
        total->value = value_add(total->value, process_event->value, 1);
    else if (merge == SDEI_MERGE_MAXIMUM)
        total->value = total->largest->value;
    else if (merge == SDEI_MERGE_MINIMUM)
        total->value = value_exactly(process_event->value) < value_exactly(total->value)
                           ? process_event->value
                           : total->value;
    else if (process_event->value.type == SDE_TYPE_REAL)
        total->value = value_of_real(sum->weighted / sum->weight);
    else
        total->value = value_of_integer(value_of_real(sum->weighted / sum->weight).integer);
}

static void
add_rank_event(struct sum *sum, const struct rank_event *rank_event)
{
    const struct event *event = rank_event->event;

    FOR_EACH(const struct process_event, process_event, &rank_event->process_events)
        add_process_event(sum, process_event, event->merge);
    sum->total.is_estimate |= sum->contributors > 1 && (event->merge == SDEI_MERGE_MEAN ||
                                                        event_kind(event)->has_top_counts);
}

struct total
total_of_rank_event(const struct rank_event *rank_event)
{
    struct sum sum = {.total.is_final = true};

    add_rank_event(&sum, rank_event);
    return sum.total;
}

struct total
total_of_event(const struct event *event)
{
    struct sum sum = {.total.is_final = true};

    FOR_EACH(const struct rank_event, rank_event, &event->rank_events)
        add_rank_event(&sum, rank_event);
    return sum.total;
}

const struct top_counts *
total_top_counts(const struct event *event, struct total total)
{
    static const struct top_counts empty;

    if (!event_kind(event)->has_top_counts || !total.largest)
        return NULL;
    return total.largest->top ? total.largest->top : total.largest->value.integer ? NULL : &empty;
}
