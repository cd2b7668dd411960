#include "threshold/breakpoint.h"

#include "base/hooks.h"
#include "threshold/named.h"

/* sdei_breakpoint_set() sets the first three. Any thread changes the others. */
static struct {
    int64_t total;
    void (*hit)(void *address);
    struct sdei_counter *counter;
    _Atomic uint64_t sum; /* of all increments so far */
    _Atomic bool was_hit;
} breakpoint;

static uint64_t
limit_for_breakpoint(struct sdei_observer *observer, struct sdei_cell *cell)
{
    (void)observer, (void)cell;
    return atomic_load(&breakpoint.was_hit) ? SDEI_NO_LIMIT : 0;
}

/* The sum from which the counter's value is measured. */
static uint64_t
origin_of(const struct sdei_counter *counter)
{
    return atomic_load(sdei_event_is_instant(counter->source.event) ? &counter->level_baseline
                                                                    : &counter->total_at_reset) -
           atomic_load(&counter->written);
}

/* The shared add puts all threads' increments in one order, so just one of them gets there. */
static uint64_t
check_increment(struct sdei_observer *observer, const struct sdei_increment *increment)
{
    if (atomic_load(&breakpoint.was_hit))
        return SDEI_NO_LIMIT;

    uint64_t before = atomic_fetch_add(&breakpoint.sum, (uint64_t)increment->amount) -
                      origin_of(observer->counter);

    if ((int64_t)before < breakpoint.total &&
        (int64_t)(before + (uint64_t)increment->amount) >= breakpoint.total &&
        !atomic_exchange(&breakpoint.was_hit, true))
        breakpoint.hit(increment->address);
    return limit_for_breakpoint(observer, increment->cell);
}

bool
sdei_breakpoint_set(const char *name, int64_t total, void (*hit)(void *address))
{
    static const struct sdei_observer_ops ops = {check_increment, limit_for_breakpoint};

    breakpoint.total = total;
    breakpoint.hit = hit;
    return sdei_observe_named(name, &ops, &breakpoint.counter);
}

/* A child stops once too. The parent's sum lacks the increments that the fork cut in two, and those
 * after its own stop. */
static void
arm_in_child(void)
{
    if (!breakpoint.counter)
        return;
    atomic_store(&breakpoint.sum, sdei_counter_sum(breakpoint.counter));
    atomic_store(&breakpoint.was_hit, false);
    sdei_counter_clear_limits(breakpoint.counter);
}

SDEI_HOOK(SDEI_START_THRESHOLDS, SDEI_IN_FORK_CHILD, arm_in_child)
