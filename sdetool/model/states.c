#include "model/states.h"

#include "util/memory.h"

static int
compare_values(const void *left_item, const void *right_item)
{
    const struct process_event *left = left_item, *right = right_item;
    int order = ORDER(value_exactly(left->value), value_exactly(right->value));

    return order ? order : ORDER(left->process->rank, right->process->rank);
}

struct list
states_over(struct extent extent)
{
    struct list holders = {0}, states = {0};
    struct state *state = NULL;

    if (!event_is_state(extent.event))
        return states;
    FOR_EACH_IN_EXTENT(each, &extent)
        if (each->value.type != SDE_TYPE_NONE && !each->is_inherited)
            list_add(&holders, each);
    list_sort(&holders, compare_values);
    FOR_EACH(const struct process_event, each, &holders) {
        if (!state || value_exactly(state->value) != value_exactly(each->value)) {
            list_add(&states, state = new_zeroed(1, sizeof *state));
            state->value = each->value;
        }
        state->ranks += !state->processes++ || state->last_rank != each->process->rank;
        state->last_rank = each->process->rank;
    }
    list_clear(&holders, NULL);
    return states;
}
