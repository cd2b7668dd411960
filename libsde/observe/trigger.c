/* A process-wide trigger sees every increment, and counts down one shared word. A per-thread one
 * keeps a tally on each cell, and sets the cell's limit to the tally's next mark.
 *
 * Triggers are recycled but never freed, so an increment may meet one that is being closed or
 * reused. It counts using atomics alone, and calls out only from inside the gate, having checked
 * that the arming is still the one that it counted for.
 */
#include "observe/trigger.h"

#include "base/limits.h"
#include "base/lock.h"
#include "base/memory.h"
#include "kinds/counter.h"
#include "observe/calls.h"
#include "observe/marks.h"
#include "observe/poll.h"

struct sdei_trigger {
    struct sdei_observer observer;
    struct sdei_counter *counter;
    bool is_claimed; /* guarded by the registry lock */

    /* Set while the gate is closed and empty. */
    struct sdei_trigger_spec spec; /* read inside the gate */
    _Atomic uint64_t arming;       /* from the counter's count of them */
    _Atomic uint64_t period;
    _Atomic bool is_per_thread;

    struct sdei_gate gate;
    _Atomic uint64_t remaining; /* any thread counts it down */
    struct sdei_poll poll;
};

/* Set by whoever starts the trigger, then advanced by the cell's holder. */
struct sdei_tally {
    struct sdei_tally *next;
    const struct sdei_trigger *trigger;
    _Atomic uint64_t arming; /* publishes the mark */
    _Atomic uint64_t next_mark;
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

static inline __attribute__((always_inline)) void
deliver(struct sdei_trigger *trigger, uint64_t arming, uint64_t crossings, void *address)
{
    struct delivery *outer = (struct delivery *)sdei_gate_own_pass(&trigger->gate);
    struct delivery delivery;

    if (outer) {
        atomic_fetch_add(&outer->nested, crossings);
        return;
    }
    for (unsigned calls = 0; crossings; calls++) {
        atomic_init(&delivery.nested, 0);
        if (calls == SDEI_MAX_CALLS_PER_STEP) {
            sdei_calls_add(SDEI_CALLS_DROPPED, 1);
            return;
        }
        if (!sdei_gate_enter(&trigger->gate, &delivery.pass))
            return;
        if (atomic_load(&trigger->arming) == arming) {
            sdei_calls_add(SDEI_CALLS_MADE, 1);
            trigger->spec.handler(trigger->spec.watch, trigger->spec.vector, crossings, address,
                                  trigger->spec.user);
        }
        sdei_gate_leave(&delivery.pass);
        crossings = atomic_load(&delivery.nested);
    }
}

/* A negative amount lengthens the way, so no mark is crossed twice. */
static uint64_t
count_down(struct sdei_trigger *trigger, int64_t amount)
{
    uint64_t period = atomic_load(&trigger->period), remaining = atomic_load(&trigger->remaining);
    uint64_t crossed;

    do {
        bool crosses = amount > 0 && (uint64_t)amount >= remaining;

        crossed = crosses ? sdei_marks_within((uint64_t)amount - remaining, period) : 0;
    } while (!atomic_compare_exchange_weak(&trigger->remaining, &remaining,
                                           remaining - (uint64_t)amount + crossed * period));
    return crossed;
}

static struct sdei_tally *
find_tally(const struct sdei_trigger *trigger, const struct sdei_cell *cell)
{
    struct sdei_tally *tally = atomic_load(&cell->tallies);

    while (tally && tally->trigger != trigger)
        tally = tally->next;
    return tally;
}

/* Starts the cell's progress from `value`. Returns NULL if memory is out. */
SDEI_NOINLINE static struct sdei_tally *
restart_tally(const struct sdei_trigger *trigger, struct sdei_cell *cell, uint64_t value)
{
    struct sdei_tally *tally = find_tally(trigger, cell);

    if (!tally && (tally = sdei_keep_lines(sizeof *tally))) {
        tally->trigger = trigger;
        SDEI_PUSH(&cell->tallies, tally);
    }
    if (tally) {
        uint64_t arming = atomic_load(&trigger->arming);

        atomic_store(&tally->next_mark, value + atomic_load(&trigger->period));
        atomic_store(&tally->arming, arming);
    }
    return tally;
}

static uint64_t
limit_for(struct sdei_observer *observer, struct sdei_cell *cell)
{
    const struct sdei_trigger *trigger = (const struct sdei_trigger *)observer;

    if (!sdei_gate_is_open(&trigger->gate))
        return SDEI_NO_LIMIT;

    const struct sdei_tally *tally =
        atomic_load(&trigger->is_per_thread) ? find_tally(trigger, cell) : NULL;
    uint64_t value = sdei_cell_value(cell);

    if (!tally || !is_armed_as(trigger, atomic_load(&tally->arming)))
        return 0;
    return sdei_limit_after(value, sdei_marks_distance(atomic_load(&tally->next_mark), value));
}

static uint64_t
hear_step(struct sdei_observer *observer, const struct sdei_step *step)
{
    struct sdei_trigger *trigger = (struct sdei_trigger *)observer;
    uint64_t arming = atomic_load(&trigger->arming);
    struct sdei_cell *cell = step->cell;
    struct sdei_tally *tally = NULL;
    uint64_t crossed;

    if (!sdei_gate_is_open(&trigger->gate))
        return SDEI_NO_LIMIT;
    if (SDEI_UNLIKELY(arming > step->armings)) /* a handler opened it, inside this increment */
        return 0;
    if (cell && atomic_load(&trigger->is_per_thread)) {
        tally = find_tally(trigger, cell);
        if (SDEI_UNLIKELY(!tally || atomic_load(&tally->arming) != atomic_load(&trigger->arming)))
            tally = restart_tally(trigger, cell, sdei_cell_value(cell) - (uint64_t)step->amount);
    }
    if (tally)
        crossed = sdei_marks_advance(&tally->next_mark, sdei_cell_value(cell),
                                     atomic_load(&trigger->period));
    else
        crossed = count_down(trigger, step->amount);
    if (crossed)
        deliver(trigger, arming, crossed, step->address);
    return tally ? atomic_load(&tally->next_mark) : 0;
}

static void
adopt_cell(struct sdei_observer *observer, struct sdei_cell *cell)
{
    const struct sdei_trigger *trigger = (const struct sdei_trigger *)observer;

    if (sdei_gate_is_open(&trigger->gate) && atomic_load(&trigger->is_per_thread))
        restart_tally(trigger, cell, sdei_cell_value(cell));
}

static void
hear_of_poll(struct sdei_poll *poll, uint64_t crossed)
{
    struct sdei_trigger *trigger = SDEI_CONTAINER_OF(poll, struct sdei_trigger, poll);

    if (crossed)
        deliver(trigger, atomic_load(&trigger->arming), crossed, NULL);
}

static const struct sdei_observer_ops trigger_ops = {hear_step, limit_for, adopt_cell};

/* One whose handler closed it is not reused until that handler has returned. */
static bool
is_free(const struct sdei_observer *observer)
{
    const struct sdei_trigger *trigger = (const struct sdei_trigger *)observer;

    return observer->ops == &trigger_ops && !trigger->is_claimed &&
           !sdei_gate_is_draining(&trigger->gate) && !sdei_gate_own_pass(&trigger->gate);
}

static struct sdei_trigger *
claim_trigger(struct sdei_event *event)
{
    struct sdei_counter *counter = (void *)sdei_event_obtain_source(event, &sdei_counter_kind);
    struct sdei_observer *observer = counter ? atomic_load(&counter->observers) : NULL;

    while (observer && !is_free(observer))
        observer = observer->next;

    struct sdei_trigger *trigger = (struct sdei_trigger *)observer;

    if (counter && !trigger && (trigger = sdei_keep_lines(sizeof *trigger))) {
        trigger->observer.ops = &trigger_ops;
        trigger->counter = counter;
        trigger->poll.report = hear_of_poll;
        SDEI_PUSH(&counter->observers, &trigger->observer);
    }
    if (trigger)
        trigger->is_claimed = true;
    return trigger;
}

static void
release_claim(struct sdei_trigger *trigger)
{
    sdei_lock(SDEI_LOCK_REGISTRY);
    trigger->is_claimed = false;
    sdei_unlock(SDEI_LOCK_REGISTRY);
}

struct sdei_status
sdei_trigger_open(struct sdei_event *event, const struct sdei_trigger_spec *spec,
                  struct sdei_trigger **result)
{
    struct sdei_status status = sdei_poll_check_armable(event);

    if (status.code != SDE_OK)
        return status;
    sdei_lock(SDEI_LOCK_REGISTRY);

    struct sdei_trigger *trigger = claim_trigger(event);

    sdei_unlock(SDEI_LOCK_REGISTRY);
    if (!trigger)
        return SDEI_NO_MEMORY;
    trigger->spec = *spec;
    atomic_store(&trigger->period, spec->period);
    atomic_store(&trigger->is_per_thread, spec->is_per_thread);
    atomic_store(&trigger->arming, atomic_fetch_add(&trigger->counter->armings, 1) + 1);
    trigger->poll.period = trigger->poll.distance = spec->period;
    status = sdei_poll_prepare(&trigger->poll, event, false);
    if (status.code == SDE_OK)
        *result = trigger;
    else
        release_claim(trigger);
    return status;
}

void
sdei_trigger_start(struct sdei_trigger *trigger)
{
    struct sdei_cell *cell;

    atomic_store(&trigger->remaining, trigger->spec.period);
    for (cell = sdei_counter_first_cell(trigger->counter); cell && trigger->spec.is_per_thread;
         cell = sdei_cell_next(cell))
        restart_tally(trigger, cell, sdei_cell_value(cell));
    sdei_gate_open(&trigger->gate);
    for (cell = sdei_counter_first_cell(trigger->counter); cell; cell = sdei_cell_next(cell))
        sdei_cell_trip(cell);
    sdei_poll_launch(&trigger->poll);
}

void
sdei_trigger_close(struct sdei_trigger *trigger)
{
    if (sdei_gate_is_open(&trigger->gate))
        sdei_poll_stop(&trigger->poll);
    else
        sdei_poll_abandon(&trigger->poll);
    sdei_gate_close(&trigger->gate);
    sdei_gate_wait(&trigger->gate);
    release_claim(trigger);
}
