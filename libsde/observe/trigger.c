/* A process-wide trigger sees every increment, and counts down one shared word. A per-thread one
 * has a tally on each cell, and the nearest mark among a cell's tallies sets its limit.
 *
 * Triggers are recycled but never freed, so an increment may meet one that is being closed or
 * reused. It counts using atomics alone, and calls out only from inside the gate, having checked
 * that the arming is still the one that it counted for.
 */
#include "observe/trigger.h"

#include <pthread.h>

#include "base/limits.h"
#include "base/memory.h"
#include "kinds/counter.h"
#include "observe/calls.h"
#include "observe/marks.h"
#include "observe/poll.h"
#include "observe/tally.h"
#include "registry/lock.h"

/* The triggers of one counter that are of one sort: process-wide, or per-thread. */
struct trigger_list {
    struct sdei_observer observer;
    _Atomic(struct sdei_trigger *) first; /* any thread pushes and reads */
    struct sdei_pool closed;
};

/* A cell as a per-thread trigger found it at opening. */
struct start {
    uint32_t adoptions;
    uint64_t value;
};

struct sdei_trigger {
    struct sdei_link link;
    struct sdei_trigger *next;
    struct trigger_list *list;

    /* Set while the gate is closed and empty. */
    _Atomic uint64_t arming;       /* from the counter's count of them */
    _Atomic uint64_t only_thread;  /* the serial of the one thread that it counts, or 0 */
    struct sdei_trigger_spec spec; /* these three are read inside the gate */
    struct start *starts;          /* by each cell's index */
    uint32_t start_count;

    struct sdei_gate gate;
    _Atomic uint64_t remaining; /* any thread counts it down */
    struct sdei_poll poll;
};

/* A call in progress on this thread. */
struct delivery {
    struct sdei_pass pass;
    _Atomic uint64_t nested; /* crossings made meanwhile, by the handler or a signal handler */
};

static bool
is_armed_as(const struct sdei_trigger *trigger, uint64_t arming)
{
    return sdei_gate_is_open(&trigger->gate) && atomic_load(&trigger->arming) == arming;
}

/* Enters the gate, unless the trigger has been closed or reused since it had this arming. */
static inline bool
begin_delivery(struct sdei_trigger *trigger, uint64_t arming, struct delivery *delivery)
{
    atomic_init(&delivery->nested, 0);
    if (!sdei_gate_enter(&trigger->gate, &delivery->pass))
        return false;
    if (atomic_load(&trigger->arming) == arming)
        return true;
    sdei_gate_leave(&delivery->pass);
    return false;
}

static inline __attribute__((always_inline)) void
finish_delivery(struct sdei_trigger *trigger, uint64_t arming, struct delivery *delivery,
                uint64_t crossings, void *address)
{
    struct delivery *outermost = delivery;

    for (struct sdei_pass *pass = delivery->pass.outer; pass; pass = pass->outer)
        if (pass->gate == &trigger->gate)
            outermost = (struct delivery *)pass;
    for (unsigned calls = 0;; calls++) {
        if (outermost != delivery) {
            atomic_fetch_add(&outermost->nested, crossings);
        } else if (crossings && calls == SDEI_MAX_CALLS_PER_STEP) {
            sdei_calls_add(SDEI_CALLS_DROPPED, 1);
        } else if (crossings) {
            sdei_calls_add(SDEI_CALLS_MADE, 1);
            sdei_check_call_out("a watch's handler");
            trigger->spec.handler(trigger->spec.watch, trigger->spec.vector, crossings, address,
                                  trigger->spec.user);
        }
        sdei_gate_leave(&delivery->pass);
        crossings = atomic_load(&delivery->nested);
        if (!crossings || !begin_delivery(trigger, arming, delivery))
            return;
    }
}

static inline __attribute__((always_inline)) void
deliver(struct sdei_trigger *trigger, uint64_t arming, uint64_t crossings, void *address)
{
    struct delivery delivery;

    if (begin_delivery(trigger, arming, &delivery))
        finish_delivery(trigger, arming, &delivery, crossings, address);
}

/* A negative amount lengthens the way, so no mark is crossed twice. A crossing is counted inside
 * the gate, or an increment that was held up could take one from the trigger's next watch. */
static void
count_down(struct sdei_trigger *trigger, uint64_t arming, const struct sdei_step *step)
{
    uint64_t amount = (uint64_t)step->amount, remaining = atomic_load(&trigger->remaining);
    struct delivery delivery;
    bool is_inside = false;
    uint64_t crossed, next;

    do {
        crossed = step->amount > 0 && amount >= remaining;
        next = remaining - amount;
        if (crossed && !is_inside && !(is_inside = begin_delivery(trigger, arming, &delivery)))
            return;
        if (crossed) {
            crossed = sdei_marks_within(amount - remaining, trigger->spec.period);
            next += crossed * trigger->spec.period;
        }
    } while (!atomic_compare_exchange_weak(&trigger->remaining, &remaining, next));
    if (is_inside)
        finish_delivery(trigger, arming, &delivery, crossed, step->address);
}

#define FOR_EACH_TRIGGER(trigger, observer)                                                        \
    for (struct sdei_trigger * (trigger) =                                                         \
             atomic_load(&((struct trigger_list *)(observer))->first);                             \
         (trigger); (trigger) = (trigger)->next)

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
        if (sdei_gate_is_open(&trigger->gate))
            return 0;
    return SDEI_NO_LIMIT;
}

static uint64_t
step_countdowns(struct sdei_observer *observer, const struct sdei_step *step)
{
    uint64_t limit = SDEI_NO_LIMIT;

    FOR_EACH_TRIGGER(trigger, observer) {
        if (!sdei_gate_is_open(&trigger->gate))
            continue;

        /* A later arming is that of a trigger that was started inside this increment. */
        uint64_t arming = atomic_load(&trigger->arming);

        if (arming <= step->armings && counts_this_thread(trigger))
            count_down(trigger, arming, step);
        limit = 0;
    }
    return limit;
}

static bool
is_current(const struct sdei_tally *tally)
{
    return is_armed_as(tally->trigger, tally->arming);
}

/* A holder that came after the trigger was opened counts from its own beginning. */
static uint64_t
start_of(const struct sdei_trigger *trigger, const struct sdei_cell *cell)
{
    const struct start *start =
        cell->index < trigger->start_count ? &trigger->starts[cell->index] : NULL;

    return start && start->adoptions == atomic_load(&cell->adoptions)
               ? start->value
               : atomic_load(&cell->at_adoption);
}

/* Gives the cell a tally for each trigger that has been started since the last time. */
SDEI_NOINLINE static void
catch_up(struct sdei_observer *observer, struct sdei_cell *cell, struct sdei_tallies *tallies)
{
    uint64_t armings = atomic_load(&observer->counter->armings);
    struct delivery delivery;

    sdei_tallies_prune(tallies, is_current);
    FOR_EACH_TRIGGER(trigger, observer) {
        uint64_t arming = atomic_load(&trigger->arming);

        if (arming <= tallies->armings_seen || arming > armings ||
            !begin_delivery(trigger, arming, &delivery))
            continue;

        struct sdei_tally tally = {.next_mark = start_of(trigger, cell) + trigger->spec.period,
                                   .period = trigger->spec.period,
                                   .trigger = trigger,
                                   .arming = arming};

        if (counts_this_thread(trigger) && !sdei_tallies_add(tallies, tally, sdei_cell_value(cell)))
            tallies->is_short_of_memory = true;
        sdei_gate_leave(&delivery.pass);
    }
    tallies->armings_seen = armings;
}

static bool
is_up_to_date(const struct sdei_observer *observer, const struct sdei_tallies *tallies)
{
    return tallies->armings_seen == atomic_load(&observer->counter->armings);
}

/* Makes the cell's tallies, or empties those of its last holder. Returns NULL if memory is out. */
SDEI_NOINLINE static struct sdei_tallies *
renew_tallies(struct sdei_cell *cell)
{
    sigset_t mask = sdei_block_signals();
    struct sdei_tallies *tallies = atomic_load(&cell->tallies);
    uint32_t adoptions = atomic_load(&cell->adoptions);

    if (!tallies)
        tallies = sdei_keep_lines(sizeof *tallies);
    if (tallies && tallies->adoptions_seen != adoptions)
        *tallies = (struct sdei_tallies){.adoptions_seen = adoptions, .heap = tallies->heap};
    atomic_store(&cell->tallies, tallies);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return tallies;
}

/* Returns NULL if the cell's holder has not used its tallies yet. */
static struct sdei_tallies *
tallies_of(const struct sdei_cell *cell)
{
    struct sdei_tallies *tallies = SDEI_LOAD(&cell->tallies);

    return tallies && tallies->adoptions_seen == SDEI_LOAD(&cell->adoptions) ? tallies : NULL;
}

/* Returns false if this is a signal handler that has interrupted an update. */
static bool
begin_update(struct sdei_tallies *tallies)
{
    if (SDEI_LOAD(&tallies->is_updating))
        return false;
    SDEI_STORE(&tallies->is_updating, true);
    atomic_signal_fence(memory_order_seq_cst);
    return true;
}

static void
end_update(struct sdei_tallies *tallies)
{
    SDEI_STORE(&tallies->limit, tallies->is_short_of_memory ? 0 : sdei_tallies_limit(tallies));
    atomic_signal_fence(memory_order_seq_cst);
    SDEI_STORE(&tallies->is_updating, false);
    atomic_signal_fence(memory_order_seq_cst);
}

/* It is no update, so that a signal handler's increment meanwhile makes its own calls. */
static uint64_t
limit_for_tallies(struct sdei_observer *observer, struct sdei_cell *cell)
{
    const struct sdei_tallies *tallies = tallies_of(cell);

    if (!tallies || SDEI_LOAD(&tallies->is_updating) || !is_up_to_date(observer, tallies))
        return 0;
    return SDEI_LOAD(&tallies->limit);
}

/* A thread that has no memory for tallies shares each trigger's countdown with others like it. */
static uint64_t
step_tallies(struct sdei_observer *observer, const struct sdei_step *step)
{
    struct sdei_cell *cell = step->cell;
    struct sdei_tallies *tallies = cell ? tallies_of(cell) : NULL;

    if (SDEI_UNLIKELY(!tallies) && !(cell && (tallies = renew_tallies(cell))))
        return step_countdowns(observer, step);
    while (begin_update(tallies)) {
        if (SDEI_UNLIKELY(!is_up_to_date(observer, tallies)))
            catch_up(observer, cell, tallies);
        if (SDEI_UNLIKELY(tallies->is_short_of_memory)) {
            end_update(tallies);
            return step_countdowns(observer, step);
        }

        uint64_t value = sdei_cell_value(cell), crossed = 0;
        struct sdei_tally due = {0};

        if (tallies->count && value >= sdei_tallies_limit(tallies)) {
            due = tallies->heap->at[0];
            if (is_current(&due))
                crossed = sdei_tallies_advance_nearest(tallies, value);
            else
                sdei_tallies_drop_nearest(tallies);
        }

        uint64_t limit = sdei_tallies_limit(tallies);

        end_update(tallies);
        if (crossed)
            deliver(due.trigger, due.arming, crossed, step->address);
        if (sdei_cell_value(cell) < limit || limit == SDEI_NO_LIMIT)
            return limit;
    }
    return 0;
}

static void
hear_of_poll(struct sdei_poll *poll, uint64_t crossed)
{
    struct sdei_trigger *trigger = SDEI_CONTAINER_OF(poll, struct sdei_trigger, poll);

    if (crossed)
        deliver(trigger, atomic_load(&trigger->arming), crossed, NULL);
}

/* One whose handler closed it is not reused until that handler has returned. */
static struct sdei_trigger *
take_closed_trigger(struct trigger_list *list)
{
    struct sdei_trigger *trigger = (struct sdei_trigger *)sdei_pool_take(&list->closed);

    if (!trigger || !(sdei_gate_is_draining(&trigger->gate) || sdei_gate_own_pass(&trigger->gate)))
        return trigger;

    struct sdei_trigger *other = take_closed_trigger(list);

    sdei_pool_put(&list->closed, &trigger->link);
    return other;
}

static struct sdei_trigger *
obtain_trigger(struct sdei_event *counter, bool is_per_thread)
{
    static const struct sdei_observer_ops process_wide = {step_countdowns, limit_for_countdowns},
                                          per_thread = {step_tallies, limit_for_tallies};

    sdei_registry_lock();

    struct trigger_list *list = (void *)sdei_counter_obtain_observer(
        counter, is_per_thread ? &per_thread : &process_wide, sizeof *list);

    sdei_registry_unlock();

    struct sdei_trigger *trigger = list ? take_closed_trigger(list) : NULL;

    if (list && !trigger && (trigger = sdei_keep_lines(sizeof *trigger))) {
        trigger->list = list;
        trigger->poll.report = hear_of_poll;
        SDEI_PUSH(&list->first, trigger);
    }
    return trigger;
}

static struct sdei_status
note_starts(struct sdei_trigger *trigger)
{
    const struct sdei_counter *counter = trigger->list->observer.counter;
    const struct sdei_cell *cell = sdei_counter_first_cell(counter);
    uint32_t count = atomic_load(&counter->cells.count); /* after the list, so it covers that */

    trigger->starts = sdei_alloc_zeroed(count * sizeof *trigger->starts);
    if (!trigger->starts)
        return SDEI_NO_MEMORY;
    trigger->start_count = count;
    for (; cell; cell = sdei_cell_next(cell)) {
        trigger->starts[cell->index].adoptions = atomic_load(&cell->adoptions);
        trigger->starts[cell->index].value = sdei_cell_value(cell);
    }
    return SDEI_OK;
}

struct sdei_status
sdei_trigger_open(struct sdei_event *event, const struct sdei_trigger_spec *spec,
                  struct sdei_trigger **result)
{
    bool is_own_thread = sdei_view_scope(event) == SDEI_SCOPE_THREAD;
    bool is_per_thread = spec->is_per_thread || is_own_thread;
    struct sdei_status status = sdei_poll_check_armable(event);

    if (status.code != SDE_OK)
        return status;

    struct sdei_trigger *trigger = obtain_trigger(sdei_view_unscaled(event), is_per_thread);

    if (!trigger)
        return SDEI_NO_MEMORY;
    trigger->spec = *spec;
    atomic_store(&trigger->remaining, spec->period);
    atomic_store(&trigger->only_thread, is_own_thread ? sdei_thread_serial() : 0);
    trigger->poll.period = trigger->poll.distance = spec->period;
    sdei_poll_open(&trigger->poll, event, false);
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

/* The gate opens before the arming is counted, so a cell that catches up to that count finds it. */
void
sdei_trigger_start(struct sdei_trigger *trigger)
{
    struct sdei_counter *counter = trigger->list->observer.counter;

    sdei_registry_lock();
    atomic_store(&trigger->arming, atomic_load(&counter->armings) + 1);
    sdei_gate_open(&trigger->gate);
    atomic_fetch_add(&counter->armings, 1);
    sdei_registry_unlock();
    for (struct sdei_cell *cell = sdei_counter_first_cell(counter); cell;
         cell = sdei_cell_next(cell))
        sdei_cell_trip(cell);
    sdei_poll_launch(&trigger->poll);
}

void
sdei_trigger_close(struct sdei_trigger *trigger)
{
    if (sdei_gate_is_open(&trigger->gate))
        sdei_poll_stop(&trigger->poll);
    sdei_poll_close(&trigger->poll);
    sdei_gate_close(&trigger->gate);
    sdei_gate_wait(&trigger->gate);
    sdei_free(trigger->starts, trigger->start_count * sizeof *trigger->starts);
    trigger->starts = NULL;
    trigger->start_count = 0;
    sdei_pool_put(&trigger->list->closed, &trigger->link);
}
