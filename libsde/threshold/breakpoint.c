#include "threshold/breakpoint.h"

#include "threshold/named.h"

/* The first two are set before the observer is added. Any thread changes the others. */
static struct {
    int64_t total;
    void (*hit)(void *address);
    _Atomic uint64_t sum; /* of all increments so far */
    _Atomic bool was_hit;
} breakpoint;

static uint64_t
limit_for_breakpoint(struct sdei_observer *observer, struct sdei_cell *cell)
{
    (void)observer, (void)cell;
    return atomic_load(&breakpoint.was_hit) ? SDEI_NO_LIMIT : 0;
}

/* The shared add puts all threads' increments in one order, so just one of them gets there. */
static uint64_t
check_increment(struct sdei_observer *observer, const struct sdei_increment *increment)
{
    if (atomic_load(&breakpoint.was_hit))
        return SDEI_NO_LIMIT;

    uint64_t before = atomic_fetch_add(&breakpoint.sum, (uint64_t)increment->amount) -
                      atomic_load(&observer->counter->total_at_reset);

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
    return sdei_observe_named(name, &ops);
}
