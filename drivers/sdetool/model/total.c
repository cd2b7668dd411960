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
add_slot(struct sum *sum, const struct slot *slot, enum combining combining)
{
    struct total *total = &sum->total;
    double weight = slot->parent ? slot->parent->value.real : 1;

    total->is_final &= slot->process->has_ended && !slot->is_stale;
    if (slot->value.type == SDE_TYPE_NONE || (combining != COMBINE_SUM && weight <= 0))
        return;
    sum->weight += weight;
    sum->weighted += weight * slot->value.real;
    if (!total->largest || value_exactly(slot->value) > value_exactly(total->largest->value))
        total->largest = slot;
    if (sum->contributors++ == 0)
        total->value = slot->value;
    else if (combining == COMBINE_SUM)
        total->value = value_add(total->value, slot->value, 1);
    else if (combining == COMBINE_MAXIMUM)
        total->value = total->largest->value;
    else if (combining == COMBINE_MINIMUM)
        total->value =
            value_exactly(slot->value) < value_exactly(total->value) ? slot->value : total->value;
    else if (slot->value.type == SDE_TYPE_REAL)
        total->value = value_of_real(sum->weighted / sum->weight);
    else
        total->value = value_of_integer(value_of_real(sum->weighted / sum->weight).integer);
}

static void
add_cell(struct sum *sum, const struct cell *cell)
{
    const struct event *event = cell->event;

    FOR_EACH(const struct slot, slot, &cell->slots)
        add_slot(sum, slot, event->combining);
    sum->total.is_estimate =
        sum->contributors > 1 && (event->combining == COMBINE_MEAN || event->kind == SDE_KIND_SET);
}

struct total
total_of_cell(const struct cell *cell)
{
    struct sum sum = {.total.is_final = true};

    add_cell(&sum, cell);
    return sum.total;
}

struct total
total_of_event(const struct event *event)
{
    struct sum sum = {.total.is_final = true};

    FOR_EACH(const struct cell, cell, &event->cells)
        add_cell(&sum, cell);
    return sum.total;
}
