/* How the primary threshold counts other threads' increments without slowing them.
 *
 * Its position is the value of its owner's cell plus `foreign`. A "collection" adds to `foreign`
 * what the other cells have gained since the last one. It then divides the distance to the next
 * deadline into an "allowance" for each cell, and sets the cell's limit at the end of that. So some
 * cell must reach its limit no later than the crossing increment, and its holder collects again.
 * The distance shrinks geometrically, so a threshold of T costs in the order of log T collections.
 *
 * An increment never waits for the lock that a collection needs. If the lock is taken, it marks the
 * collector stale and clears the limit of the primary's owner, whose next increment collects. An
 * increment that races with the shrinking of its allowance is found by the next collection. Either
 * way a crossing is late at worst, never lost. An owner finds its own crossings without the
 * lock.
 */
#include "papi/thread_threshold.h"

#include "base/memory.h"
#include "registry/lock.h"
#include "threshold/deadline.h"

/* What all the thread thresholds of one counter share. */
struct sdei_collector {
    struct sdei_observer observer;
    struct sdei_lock lock;
    _Atomic bool is_stale; /* any thread sets it to ask for a collection, which clears it */

    /* The lock protects writes to these two, and to three fields of each cell. Increments read the
     * atomic ones without it.
     * - `collected` is the cell's value at the last collection.
     * - `allowance_end` is the value at which its holder must collect again.
     * - `claims` counts its running thresholds that are not private. The primary is charged another
     *   thread's cell only while this is 0. */
    _Atomic(struct sdei_thread_threshold *) primary;
    uint64_t collected_without_cell;
};

/* In a fork's child, the lock may have been abandoned by a lost thread. What that left half done
 * needs no repair here: it is put right when the child closes the lost threads' thresholds. */
static void
lock(struct sdei_collector *collector)
{
    sdei_lock(&collector->lock, SDEI_RANK_COLLECTOR);
}

/* Unlike sdei_try_lock(), this also takes a lock that a fork's lost thread was holding. */
static bool
try_lock(struct sdei_collector *collector)
{
    uint32_t holder = SDEI_LOAD(&collector->lock.held_in);

    return holder != sdei_fork_epoch() &&
           sdei_lock_take_from(&collector->lock, SDEI_RANK_COLLECTOR, holder);
}

static void
unlock(struct sdei_collector *collector)
{
    sdei_unlock(&collector->lock, SDEI_RANK_COLLECTOR);
}

#define FOR_EACH_THRESHOLD(each, cell)                                                             \
    SDEI_FOR_EACH(struct sdei_thread_threshold, each, &(cell)->thresholds)

static void
advance(struct sdei_thread_threshold *threshold, uint64_t own_value)
{
    uint64_t position = own_value + atomic_load(&threshold->foreign);

    sdei_handler_owe(&threshold->handler, sdei_deadline_advance(&threshold->deadline, position,
                                                                atomic_load(&threshold->period)));
}

static bool
is_charged_to(const struct sdei_thread_threshold *primary, const struct sdei_cell *cell)
{
    return primary && (cell == primary->cell || !atomic_load(&cell->claims));
}

/* What a collection saw. */
struct census {
    struct sdei_cell *first; /* the head of the list of cells; any added later were not collected */
    uint64_t sum;
    uint64_t cells;  /* how many cells are charged to the primary */
    uint64_t active; /* how many of those had changed; their `allowance_end` is now 0 */
};

/* A thread that finds no foreign counts leaves the owner's own crossings to the owner, whose call
 * would otherwise be late. With `is_thorough` it takes those too. */
static struct census
collect(struct sdei_collector *collector, bool is_thorough)
{
    struct sdei_thread_threshold *primary = atomic_load(&collector->primary);
    uint64_t without_cell = atomic_load(&collector->observer.counter->without_cell);
    uint64_t foreign = without_cell - collector->collected_without_cell;
    struct census census = {.sum = without_cell};

    collector->collected_without_cell = without_cell;
    SDEI_FOR_EACH_CELL(cell, collector->observer.counter) {
        uint64_t value = sdei_cell_value(cell);

        census.first = census.first ? census.first : cell;
        if (!atomic_load(&cell->claims))
            foreign += value - cell->collected;
        if (is_charged_to(primary, cell)) {
            census.cells++;
            census.active += value != cell->collected;
        }
        if (value != cell->collected)
            atomic_store(&cell->allowance_end, 0);
        cell->collected = value;
        census.sum += value - SDEI_CELL_BIAS;
    }
    if (primary &&
        (foreign || is_thorough || atomic_load(&primary->handler.owner) == sdei_thread_serial())) {
        atomic_fetch_add(&primary->foreign, foreign);
        advance(primary, primary->cell->collected);
    }
    return census;
}

/* The allowances add up to just under the distance to the deadline. Half is divided among all the
 * cells that are charged to the primary, and the rest among those that have just changed, if
 * any. */
static void
grant_allowances(struct sdei_collector *collector, const struct census *census)
{
    struct sdei_thread_threshold *primary = atomic_load(&collector->primary);
    uint64_t position = primary->cell->collected + atomic_load(&primary->foreign);
    uint64_t distance = sdei_deadline_distance(atomic_load(&primary->deadline), position,
                                               atomic_load(&primary->period));
    uint64_t slack = distance ? distance - 1 : 0;
    uint64_t base = slack / (census->active ? 2 : 1) / (census->cells ? census->cells : 1);
    uint64_t bonus = census->active ? (slack - base * census->cells) / census->active : 0;
    uint64_t bonuses_left = census->active;

    for (struct sdei_cell *cell = census->first; cell;
         cell = (struct sdei_cell *)cell->shard.next) {
        if (!is_charged_to(primary, cell))
            continue;

        bool has_bonus = bonuses_left && atomic_load(&cell->allowance_end) == 0;
        uint64_t end = sdei_limit_after(cell->collected, 1 + base + (has_bonus ? bonus : 0));

        bonuses_left -= has_bonus;
        atomic_store(&cell->allowance_end, end);
        sdei_cell_clear_limit_above(cell, end);
        if (sdei_cell_value(cell) >= end)
            atomic_store(&collector->is_stale, true);
    }
}

/* Collects and grants new allowances, or leaves that to the primary's owner if the lock is
 * taken. */
static void
rebalance(struct sdei_collector *collector, bool is_thorough)
{
    if (try_lock(collector)) {
        atomic_store(&collector->is_stale, false);

        struct census census = collect(collector, is_thorough);

        if (atomic_load(&collector->primary))
            grant_allowances(collector, &census);
        unlock(collector);
    } else if (!atomic_load(&collector->is_stale)) {
        atomic_store(&collector->is_stale, true);
    }

    struct sdei_thread_threshold *primary = atomic_load(&collector->primary);

    if (primary && atomic_load(&collector->is_stale))
        sdei_cell_clear_limit(primary->cell);
}

/* Whether the threshold needs allowances. With no cell but its owner's there is nothing to share
 * out. A second cell has no allowance yet, so its first increment collects, and grants the owner
 * one. */
static bool
is_shared(const struct sdei_thread_threshold *threshold)
{
    const struct sdei_collector *collector = threshold->collector;

    return threshold == atomic_load(&collector->primary) &&
           (atomic_load(&collector->observer.counter->cells.count) > 1 ||
            atomic_load(&collector->is_stale));
}

static uint64_t
limit_for_own(const struct sdei_thread_threshold *own)
{
    const struct sdei_collector *collector = own->collector;

    if (atomic_load(&own->handler.owed))
        return 0;
    if (is_shared(own))
        return atomic_load(&collector->is_stale) ? 0 : atomic_load(&own->cell->allowance_end);

    uint64_t value = sdei_cell_value(own->cell);

    return sdei_limit_after(value, sdei_deadline_distance(atomic_load(&own->deadline),
                                                          value + atomic_load(&own->foreign),
                                                          atomic_load(&own->period)));
}

static uint64_t
limit_for(struct sdei_observer *observer, struct sdei_cell *cell)
{
    bool is_foreign =
        atomic_load(&((struct sdei_collector *)observer)->primary) && !atomic_load(&cell->claims);
    uint64_t lowest = is_foreign ? atomic_load(&cell->allowance_end) : SDEI_NO_LIMIT;

    FOR_EACH_THRESHOLD(own, cell) {
        uint64_t limit = sdei_threshold_is_running(own) ? limit_for_own(own) : SDEI_NO_LIMIT;

        lowest = limit < lowest ? limit : lowest;
    }
    return lowest;
}

/* At most how many calls the increment has earned beyond SDEI_MAX_CALLS_PER_INCREMENT. */
static uint64_t
excess_of(int64_t amount, uint64_t period)
{
    uint64_t most = amount > SDEI_MAX_CALLS_PER_INCREMENT ? ((uint64_t)amount - 1) / period + 1 : 0;

    return most > SDEI_MAX_CALLS_PER_INCREMENT ? most - SDEI_MAX_CALLS_PER_INCREMENT : 0;
}

static void
charge(struct sdei_thread_threshold *threshold, const struct sdei_increment *increment, bool is_own)
{
    struct sdei_collector *collector = threshold->collector;
    const struct sdei_cell *cell = increment->cell;
    uint64_t excess = excess_of(increment->amount, atomic_load(&threshold->period));

    if (excess)
        atomic_fetch_add(&threshold->handler.excess, excess);
    if ((is_own ? is_shared(threshold) : threshold == atomic_load(&collector->primary)) &&
        (!cell || sdei_cell_value(cell) >= atomic_load(&cell->allowance_end) ||
         (is_own && atomic_load(&collector->is_stale))))
        rebalance(collector, false);
    if (is_own)
        advance(threshold, sdei_cell_value(cell));
    /* If the collector is stale, this increment's calls may not be owed yet. sdei_handler_owe()
     * then drops the excess, at the collection that finds them. */
    if (excess && (is_own || !atomic_load(&collector->is_stale)))
        sdei_handler_drop_excess(&threshold->handler);
}

static uint64_t
on_increment(struct sdei_observer *observer, const struct sdei_increment *increment)
{
    struct sdei_thread_threshold *primary =
        atomic_load(&((struct sdei_collector *)observer)->primary);
    struct sdei_cell *cell = increment->cell;

    /* We have added to the cell, and will now read the phases. A thread that pauses a threshold
     * writes its phase, and then reads the cells. So either it sees this increment, or we see the
     * pause. */
    SDEI_FENCE();
    if (primary && !(cell && atomic_load(&cell->claims)))
        charge(primary, increment, false);
    if (!cell)
        return SDEI_NO_LIMIT;
    FOR_EACH_THRESHOLD(own, cell)
        if (sdei_threshold_is_running(own))
            charge(own, increment, true);
    FOR_EACH_THRESHOLD(own, cell)
        if (sdei_threshold_is_running(own) && atomic_load(&own->handler.owed) &&
            own->handler.ops->may_call_from_increment())
            sdei_handler_deliver_owed(&own->handler, SDEI_RUNNING, SDEI_MAX_CALLS_PER_INCREMENT,
                                      increment->address);
    return limit_for(observer, cell);
}

struct sdei_thread_threshold *
sdei_thread_threshold_open(struct sdei_event *event, bool is_private,
                           const struct sdei_handler_ops *ops, void *client)
{
    static const struct sdei_observer_ops collector_ops = {on_increment, limit_for};

    sdei_registry_lock();

    struct sdei_collector *collector =
        (void *)sdei_counter_obtain_observer(event, &collector_ops, sizeof *collector);

    sdei_registry_unlock();

    struct sdei_cell *cell = collector ? sdei_counter_own_cell(collector->observer.counter) : NULL;
    struct sdei_thread_threshold *threshold = cell ? atomic_load(&cell->thresholds) : NULL;

    /* Reuse a closed threshold of this cell. A shared pool would not do, as a threshold never
     * leaves its cell's list. */
    while (threshold &&
           (atomic_load(&threshold->handler.owner) || threshold->is_private != is_private))
        threshold = threshold->next;
    if (cell && !threshold && (threshold = sdei_alloc_lines(sizeof *threshold))) {
        threshold->collector = collector;
        threshold->cell = cell;
        threshold->handler.ops = ops;
        threshold->is_private = is_private;
        SDEI_PUSH(&cell->thresholds, threshold);
    }
    if (!threshold)
        return NULL;
    atomic_store(&threshold->handler.client, client);
    atomic_store(&threshold->handler.owner, sdei_thread_serial());
    return threshold;
}

void
sdei_thread_threshold_load(struct sdei_thread_threshold *threshold, struct sdei_progress progress)
{
    lock(threshold->collector);
    atomic_store(&threshold->period, progress.period);
    threshold->distance_at_pause = progress.distance;
    threshold->order = progress.order;
    atomic_fetch_add(&threshold->handler.owed, progress.owed);
    unlock(threshold->collector);
}

struct sdei_progress
sdei_thread_threshold_unload(struct sdei_thread_threshold *threshold)
{
    lock(threshold->collector);

    struct sdei_progress progress = {atomic_load(&threshold->period), threshold->distance_at_pause,
                                     atomic_exchange(&threshold->handler.owed, 0),
                                     threshold->order};

    unlock(threshold->collector);
    return progress;
}

/* Picks the primary, and cancels every allowance, so that each thread that is charged to the
 * primary collects at its next increment. */
static void
elect_primary(struct sdei_collector *collector)
{
    struct sdei_thread_threshold *earliest = NULL;

    SDEI_FOR_EACH_CELL(cell, collector->observer.counter)
        FOR_EACH_THRESHOLD(threshold, cell)
            if (sdei_threshold_is_running(threshold) && !threshold->is_private &&
                (!earliest || threshold->order < earliest->order))
                earliest = threshold;
    atomic_store(&collector->primary, earliest);
    SDEI_FOR_EACH_CELL(cell, collector->observer.counter) {
        atomic_store(&cell->allowance_end, 0);
        sdei_cell_clear_limit(cell);
    }
}

uint64_t
sdei_thread_threshold_set_running(struct sdei_thread_threshold *threshold, bool is_running)
{
    struct sdei_collector *collector = threshold->collector;
    struct sdei_cell *cell = threshold->cell;

    lock(collector);

    bool was_running = sdei_threshold_is_running(threshold);

    /* Pause before collecting. Otherwise an increment in a signal handler could come after the
     * collection, and still earn a call. */
    if (!is_running)
        atomic_store(&threshold->handler.phase, SDEI_PAUSED);

    uint64_t sum = collect(collector, false).sum;
    uint64_t position = cell->collected + atomic_load(&threshold->foreign);
    uint32_t claims = 0;

    if (is_running && !was_running) {
        atomic_store(&threshold->deadline, position + threshold->distance_at_pause);
    } else if (was_running && !is_running) {
        advance(threshold, cell->collected);
        threshold->distance_at_pause = atomic_load(&threshold->deadline) - position;
    }
    atomic_store(&threshold->handler.phase, is_running ? SDEI_RUNNING : SDEI_PAUSED);
    FOR_EACH_THRESHOLD(each, cell)
        claims += sdei_threshold_is_running(each) && !each->is_private;
    atomic_store(&cell->claims, claims);
    elect_primary(collector);
    unlock(collector);
    return sum;
}

void
sdei_thread_threshold_close(struct sdei_thread_threshold *threshold)
{
    sdei_thread_threshold_set_running(threshold, false);
    sdei_handler_drop_all(&threshold->handler);
    /* The owner may be a thread that a fork has lost in the middle of a call. */
    atomic_store(&threshold->handler.caller, 0);
    atomic_store(&threshold->handler.owner, 0);
}

void
sdei_thread_threshold_collect(struct sdei_thread_threshold *threshold)
{
    if (threshold == atomic_load(&threshold->collector->primary))
        rebalance(threshold->collector, true);
}
