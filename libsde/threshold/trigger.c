#include "threshold/trigger.h"

#include "base/memory.h"
#include "registry/lock.h"

/* Returns a trigger to reuse, or NULL. A handler may close its own trigger, which must not be
 * reused until that handler has returned. */
static struct sdei_trigger *
take_closed_trigger(struct sdei_trigger_list *list)
{
    struct sdei_trigger *trigger = (struct sdei_trigger *)sdei_pool_take(&list->closed);

    if (!trigger || !(sdei_guard_is_draining(&trigger->handler.guard) ||
                      sdei_guard_own_pass(&trigger->handler.guard)))
        return trigger;

    struct sdei_trigger *other = take_closed_trigger(list);

    sdei_pool_put(&list->closed, &trigger->link);
    return other;
}

static struct sdei_trigger *
obtain_trigger(struct sdei_event *counter, bool is_per_thread)
{
    sdei_registry_lock();

    struct sdei_trigger_list *list = (void *)sdei_counter_obtain_observer(
        counter, is_per_thread ? &sdei_per_thread_ops : &sdei_countdown_ops, sizeof *list);

    sdei_registry_unlock();

    struct sdei_trigger *trigger = list ? take_closed_trigger(list) : NULL;

    if (list && !trigger && (trigger = sdei_alloc_lines(sizeof *trigger))) {
        trigger->list = list;
        SDEI_PUSH(&list->first, trigger);
    }
    return trigger;
}

/* Notes each cell's value, from which its holder's increments will be counted. A cell that is added
 * meanwhile needs no note, as start_of() in trigger_count.c counts it from its beginning. */
static struct sdei_status
note_starts(struct sdei_trigger *trigger)
{
    const struct sdei_counter *counter = trigger->list->observer.counter;
    uint32_t count = atomic_load(&counter->cells.count);

    trigger->starts = sdei_alloc_zeroed(count * sizeof *trigger->starts);
    if (!trigger->starts)
        return SDEI_NO_MEMORY;
    trigger->start_count = count;
    SDEI_FOR_EACH_CELL(cell, counter) {
        if (cell->index >= count)
            continue;
        trigger->starts[cell->index].adoptions = atomic_load(&cell->adoptions);
        trigger->starts[cell->index].value = sdei_cell_value(cell);
    }
    return SDEI_OK;
}

struct sdei_status
sdei_trigger_open(struct sdei_event *event, uint64_t period, bool wants_per_thread,
                  struct sdei_watch_call to, struct sdei_trigger **result)
{
    bool is_own_thread = sdei_view_scope(event) == SDEI_SCOPE_THREAD;
    bool is_per_thread = wants_per_thread || is_own_thread;
    struct sdei_status status = sdei_poll_validate_event(event);

    if (status.code != SDE_OK)
        return status;

    struct sdei_trigger *trigger = obtain_trigger(sdei_view_unscaled(event), is_per_thread);

    if (!trigger)
        return SDEI_NO_MEMORY;
    trigger->handler.to = to;
    atomic_store(&trigger->remaining, period);
    atomic_store(&trigger->only_thread, is_own_thread ? sdei_thread_serial() : 0);
    trigger->period = trigger->poll.period = trigger->poll.distance = period;
    sdei_poll_open(&trigger->poll, event, &trigger->handler);
    status = sdei_poll_ensure_thread(&trigger->poll);
    if (status.code == SDE_OK)
        status = sdei_poll_prepare(&trigger->poll, false);
    if (status.code == SDE_OK && is_per_thread)
        status = note_starts(trigger);
    if (status.code == SDE_OK)
        *result = trigger;
    else
        sdei_trigger_close(trigger);
    return status;
}

/* The guard opens before the counter's generation rises. Otherwise catch_up() in trigger_count.c
 * could see the new generation, find the guard closed, and skip this trigger for good. */
void
sdei_trigger_start(struct sdei_trigger *trigger)
{
    struct sdei_counter *counter = trigger->list->observer.counter;

    sdei_registry_lock();
    atomic_store(&trigger->handler.phase, atomic_load(&counter->generation) + 1);
    sdei_guard_open(&trigger->handler.guard);
    atomic_fetch_add(&counter->generation, 1);
    sdei_registry_unlock();
    sdei_counter_clear_limits(counter);
    sdei_poll_launch(&trigger->poll);
}

void
sdei_trigger_close(struct sdei_trigger *trigger)
{
    sdei_poll_stop(&trigger->poll, sdei_guard_is_open(&trigger->handler.guard));
    sdei_poll_close(&trigger->poll);
    sdei_guard_close(&trigger->handler.guard);
    sdei_guard_wait(&trigger->handler.guard);
    sdei_free(trigger->starts, trigger->start_count * sizeof *trigger->starts);
    trigger->starts = NULL;
    trigger->start_count = 0;
    sdei_pool_put(&trigger->list->closed, &trigger->link);
}
