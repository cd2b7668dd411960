/* How triggers count increments. A process-wide trigger keeps every cell's limit at 0, so that it
 * sees each increment, and counts down one shared word. A per-thread one has a deadline in each
 * cell's heap, and the nearest deadline there sets the cell's limit.
 *
 * Triggers are recycled but never freed, so an increment may meet one that is being closed or
 * reused. That is safe because it reads only atomics until it is inside the handler's guard, and it
 * stays inside only if the trigger still has the generation that it counted for.
 */
#include <pthread.h>

#include "base/memory.h"
#include "threshold/deadline.h"
#include "threshold/deadline_heap.h"
#include "threshold/trigger.h"
#include "threshold/watch_call.h"

/* A negative amount adds to `remaining`, so no deadline is crossed twice. An increment that crosses
 * enters the guard before it changes `remaining`. Otherwise, if it were delayed while the trigger
 * was closed and reused, it could use up a crossing that belongs to the new watch. */
static void
count_down(struct sdei_trigger *trigger, uint64_t generation,
           const struct sdei_increment *increment)
{
    uint64_t amount = (uint64_t)increment->amount, remaining = atomic_load(&trigger->remaining);
    struct sdei_call call;
    bool is_inside = false;
    uint64_t crossed, next;

    do {
        crossed = increment->amount > 0 && amount >= remaining;
        next = remaining - amount;
        if (crossed && !is_inside &&
            !(is_inside = sdei_call_begin(&call, &trigger->handler, generation)))
            return;
        if (crossed) {
            crossed = sdei_deadlines_within(amount - remaining, trigger->period);
            next += crossed * trigger->period;
        }
    } while (!atomic_compare_exchange_weak(&trigger->remaining, &remaining, next));
    if (is_inside)
        sdei_call_make(&call, &trigger->handler, generation, crossed, increment->address);
}

#define FOR_EACH_TRIGGER(trigger, observer)                                                        \
    SDEI_FOR_EACH(struct sdei_trigger, trigger, &((struct sdei_trigger_list *)(observer))->first)

static bool
counts_this_thread(const struct sdei_trigger *trigger)
{
    uint64_t only_thread = atomic_load(&trigger->only_thread);

    return !only_thread || only_thread == sdei_thread_serial();
}

static uint64_t
limit_for_countdowns(struct sdei_observer *observer, struct sdei_cell *cell)
{
    (void)cell;
    FOR_EACH_TRIGGER(trigger, observer)
        if (sdei_guard_is_open(&trigger->handler.guard))
            return 0;
    return SDEI_NO_LIMIT;
}

static uint64_t
count_down_all(struct sdei_observer *observer, const struct sdei_increment *increment)
{
    uint64_t limit = SDEI_NO_LIMIT;

    FOR_EACH_TRIGGER(trigger, observer) {
        if (!sdei_guard_is_open(&trigger->handler.guard))
            continue;

        /* A trigger with a later generation was started after this increment was made. */
        uint64_t generation = atomic_load(&trigger->handler.phase);

        if (generation <= increment->generation && counts_this_thread(trigger))
            count_down(trigger, generation, increment);
        limit = 0;
    }
    return limit;
}

static bool
is_current(const struct sdei_thread_deadline *item)
{
    return sdei_guard_is_open(&item->handler->guard) &&
           atomic_load(&item->handler->phase) == item->generation;
}

/* The cell's value from which the trigger counts. If the holder took the cell after the trigger was
 * opened, that is the value at which it took it. */
static uint64_t
start_of(const struct sdei_trigger *trigger, const struct sdei_cell *cell)
{
    const struct sdei_cell_start *start =
        cell->index < trigger->start_count ? &trigger->starts[cell->index] : NULL;

    return start && start->adoptions == atomic_load(&cell->adoptions)
               ? start->value
               : atomic_load(&cell->at_adoption);
}

/* Drops the deadlines of closed triggers, and adds one for each trigger that has been started since
 * the last time. It begins a call only to get inside the trigger's guard, and makes none. */
SDEI_NOINLINE static void
catch_up(struct sdei_observer *observer, struct sdei_cell *cell, struct sdei_deadline_heap *heap)
{
    uint64_t latest = atomic_load(&observer->counter->generation);
    struct sdei_call call;

    sdei_deadline_heap_prune(heap, is_current);
    FOR_EACH_TRIGGER(trigger, observer) {
        uint64_t generation = atomic_load(&trigger->handler.phase);

        if (generation <= heap->generation_seen || generation > latest ||
            !sdei_call_begin(&call, &trigger->handler, generation))
            continue;

        struct sdei_thread_deadline item = {0, start_of(trigger, cell) + trigger->period,
                                            trigger->period, &trigger->handler, generation};

        if (counts_this_thread(trigger) &&
            !sdei_deadline_heap_add(heap, item, sdei_cell_value(cell)))
            heap->is_short_of_memory = true;
        sdei_guard_leave(&call.pass);
    }
    heap->generation_seen = latest;
}

static bool
is_up_to_date(const struct sdei_observer *observer, const struct sdei_deadline_heap *heap)
{
    return heap->generation_seen == atomic_load(&observer->counter->generation);
}

/* Allocates the cell's heap, or empties the one that its last holder left. Returns NULL if memory
 * is out. */
SDEI_NOINLINE static struct sdei_deadline_heap *
renew_heap(struct sdei_cell *cell)
{
    sigset_t mask = sdei_block_signals();
    struct sdei_deadline_heap *heap = atomic_load(&cell->deadlines);
    uint32_t adoptions = atomic_load(&cell->adoptions);

    if (!heap)
        heap = sdei_alloc_lines(sizeof *heap);
    if (heap && heap->adoptions_seen != adoptions)
        *heap = (struct sdei_deadline_heap){.adoptions_seen = adoptions, .array = heap->array};
    atomic_store(&cell->deadlines, heap);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return heap;
}

/* Returns NULL if the cell's holder has not used its heap yet. */
static struct sdei_deadline_heap *
heap_of(const struct sdei_cell *cell)
{
    struct sdei_deadline_heap *heap = SDEI_LOAD(&cell->deadlines);

    return heap && heap->adoptions_seen == SDEI_LOAD(&cell->adoptions) ? heap : NULL;
}

/* Returns false if this is a signal handler that has interrupted an update. */
static bool
begin_update(struct sdei_deadline_heap *heap)
{
    if (SDEI_LOAD(&heap->is_updating))
        return false;
    SDEI_STORE(&heap->is_updating, true);
    atomic_signal_fence(memory_order_seq_cst);
    return true;
}

static void
end_update(struct sdei_deadline_heap *heap)
{
    SDEI_STORE(&heap->limit, heap->is_short_of_memory ? 0 : sdei_deadline_heap_limit(heap));
    atomic_signal_fence(memory_order_seq_cst);
    SDEI_STORE(&heap->is_updating, false);
    atomic_signal_fence(memory_order_seq_cst);
}

/* This reads the saved limit and does not begin an update, so that an increment in a signal handler
 * that interrupts it can still make its own calls. */
static uint64_t
limit_for_heap(struct sdei_observer *observer, struct sdei_cell *cell)
{
    const struct sdei_deadline_heap *heap = heap_of(cell);

    if (!heap || SDEI_LOAD(&heap->is_updating) || !is_up_to_date(observer, heap))
        return 0;
    return SDEI_LOAD(&heap->limit);
}

/* Calls the handler of each per-thread trigger whose deadline this thread has reached, and returns
 * the cell's next limit. Threads that have no memory for a cell or a heap fall back on the
 * trigger's `remaining`, and so are counted together. */
static uint64_t
advance_heap(struct sdei_observer *observer, const struct sdei_increment *increment)
{
    struct sdei_cell *cell = increment->cell;
    struct sdei_deadline_heap *heap = cell ? heap_of(cell) : NULL;
    struct sdei_call call;

    if (SDEI_UNLIKELY(!heap) && !(cell && (heap = renew_heap(cell))))
        return count_down_all(observer, increment);
    while (begin_update(heap)) {
        if (SDEI_UNLIKELY(!is_up_to_date(observer, heap)))
            catch_up(observer, cell, heap);
        if (SDEI_UNLIKELY(heap->is_short_of_memory)) {
            end_update(heap);
            return count_down_all(observer, increment);
        }

        uint64_t value = sdei_cell_value(cell), crossed = 0;
        struct sdei_thread_deadline item = {0};

        if (heap->count && value >= sdei_deadline_heap_limit(heap)) {
            item = heap->array->at[0];
            if (is_current(&item))
                crossed = sdei_deadline_heap_advance_nearest(heap, value);
            else
                sdei_deadline_heap_drop_nearest(heap);
        }

        uint64_t limit = sdei_deadline_heap_limit(heap);

        end_update(heap);
        if (crossed && sdei_call_begin(&call, item.handler, item.generation))
            sdei_call_make(&call, item.handler, item.generation, crossed, increment->address);
        if (sdei_cell_value(cell) < limit || limit == SDEI_NO_LIMIT)
            return limit;
    }
    return 0;
}

const struct sdei_observer_ops sdei_countdown_ops = {count_down_all, limit_for_countdowns};
const struct sdei_observer_ops sdei_per_thread_ops = {advance_heap, limit_for_heap};
