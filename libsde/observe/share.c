/* How the primary share counts other threads without slowing them.
 *
 * Its position is its owner's cell plus `foreign`, the other cells' increments collected so far.
 * After each collection the distance to the next mark is split into an allowance per cell, such
 * that some cell must reach its limit no later than the crossing increment. That thread collects
 * again. The distance shrinks geometrically, so a threshold of T costs some log T collections.
 *
 * Collections take a try-lock, and never wait for it: the loser marks the ledger stale, which
 * sends the primary's owner to the slow path. An increment in flight while its allowance shrinks
 * is found by the next collection. Either way a crossing is late at worst, never lost. An owner
 * finds its own crossings without the lock.
 */
#include "observe/share.h"

#include "base/limits.h"
#include "base/lock.h"
#include "base/memory.h"
#include "kinds/counter.h"
#include "observe/calls.h"
#include "observe/marks.h"
#include "registry/lock.h"

/* All the shares of one counter. */
struct ledger {
    struct sdei_observer observer;
    struct sdei_lock lock;
    _Atomic bool is_stale;

    /* Written under the lock, as are each cell's `collected`, `allowance_end` and `claims`. The
     * last counts the cell's running shares, other than private ones. */
    _Atomic(struct sdei_share *) primary;
    uint64_t spill_collected;
};

/* It stays on one cell's list for ever, where the cell's holder pushes it. */
struct sdei_share {
    struct sdei_share *next;
    struct ledger *ledger;
    struct sdei_cell *cell;
    const struct sdei_share_ops *ops;
    bool is_private;

    /* Set when it is opened. */
    _Atomic uint64_t owner; /* a thread's serial; 0 when closed */
    _Atomic(void *) client;

    /* Written under the ledger's lock. */
    _Atomic bool is_running;
    _Atomic uint64_t period;
    _Atomic uint64_t foreign;
    uint64_t rank;
    uint64_t distance_at_pause;

    /* Any thread. */
    _Atomic uint64_t next_mark;
    _Atomic uint64_t owed;
    _Atomic uint64_t excess;     /* calls beyond one increment's cap, yet to be dropped */
    _Atomic uint64_t paying_for; /* the owner's serial while it makes calls */
};

/* What a fork's lost thread left half done is made good when the child closes its shares. */
static void
lock(struct ledger *ledger)
{
    sdei_thread_enrol(); /* the accounts of calls have cells too */
    sdei_lock(&ledger->lock, SDEI_RANK_LEDGER);
}

static bool
try_lock(struct ledger *ledger)
{
    uint32_t holder = SDEI_LOAD(&ledger->lock.held_in);

    sdei_thread_enrol();
    return holder != sdei_fork_epoch() &&
           sdei_lock_take_from(&ledger->lock, SDEI_RANK_LEDGER, holder);
}

static void
unlock(struct ledger *ledger)
{
    sdei_unlock(&ledger->lock, SDEI_RANK_LEDGER);
}

#define FOR_EACH_SHARE(share, cell)                                                                \
    for (struct sdei_share * (share) = atomic_load(&(cell)->shares); (share);                      \
         (share) = (share)->next)

/* Takes up to `most` owed calls, leaving at least `floor`. */
static uint64_t
take_owed(struct sdei_share *share, uint64_t most, uint64_t floor)
{
    uint64_t owed = atomic_load(&share->owed);
    uint64_t taken;

    do {
        if (owed <= floor)
            return 0;
        taken = owed - floor < most ? owed - floor : most;
    } while (!atomic_compare_exchange_weak(&share->owed, &owed, owed - taken));
    sdei_calls_add(SDEI_CALLS_OWED, -(int64_t)taken);
    return taken;
}

static void
drop_owed(struct sdei_share *share, uint64_t most, uint64_t floor)
{
    uint64_t dropped = take_owed(share, most, floor);

    if (dropped)
        sdei_calls_add(SDEI_CALLS_DROPPED, (int64_t)dropped);
}

static void
drop_excess(struct sdei_share *share)
{
    if (atomic_load(&share->excess))
        drop_owed(share, atomic_exchange(&share->excess, 0), SDEI_MAX_CALLS_PER_STEP);
}

void
sdei_share_owe(struct sdei_share *share, uint64_t calls)
{
    if (!calls)
        return;
    sdei_calls_add(SDEI_CALLS_OWED, (int64_t)calls);
    atomic_fetch_add(&share->owed, calls);
    drop_excess(share);
    sdei_cell_trip(share->cell);
    if (atomic_load(&share->owner) != sdei_thread_serial())
        share->ops->owed_elsewhere(atomic_load(&share->client));
}

static void
advance(struct sdei_share *share, uint64_t own_value)
{
    uint64_t position = own_value + atomic_load(&share->foreign);

    sdei_share_owe(share,
                   sdei_marks_advance(&share->next_mark, position, atomic_load(&share->period)));
}

static bool
is_charged_to(const struct sdei_share *primary, const struct sdei_cell *cell)
{
    return primary && (cell == primary->cell || !atomic_load(&cell->claims));
}

/* What a collection saw. */
struct census {
    struct sdei_cell *first;
    uint64_t sum;
    uint64_t cells;  /* charged to the primary */
    uint64_t active; /* those of them that moved; their allowance is left at 0 */
};

static struct census
collect(struct ledger *ledger)
{
    struct sdei_share *primary = atomic_load(&ledger->primary);
    uint64_t spill = atomic_load(&ledger->observer.counter->spill);
    uint64_t foreign = spill - ledger->spill_collected;
    struct census census = {.first = sdei_counter_first_cell(ledger->observer.counter),
                            .sum = spill};

    ledger->spill_collected = spill;
    for (struct sdei_cell *cell = census.first; cell; cell = sdei_cell_next(cell)) {
        uint64_t value = sdei_cell_value(cell);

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
    if (primary) {
        atomic_fetch_add(&primary->foreign, foreign);
        advance(primary, primary->cell->collected);
    }
    return census;
}

/* Half the distance goes to all cells alike, and the rest to those that moved. */
static void
grant_allowances(struct ledger *ledger, const struct census *census)
{
    struct sdei_share *primary = atomic_load(&ledger->primary);
    uint64_t position = primary->cell->collected + atomic_load(&primary->foreign);
    uint64_t distance = sdei_marks_distance(atomic_load(&primary->next_mark), position,
                                            atomic_load(&primary->period));
    uint64_t slack = distance ? distance - 1 : 0;
    uint64_t base = slack / (census->active ? 2 : 1) / (census->cells ? census->cells : 1);
    uint64_t bonus = census->active ? (slack - base * census->cells) / census->active : 0;
    uint64_t bonuses_left = census->active;

    for (struct sdei_cell *cell = census->first; cell; cell = sdei_cell_next(cell)) {
        if (!is_charged_to(primary, cell))
            continue;

        bool has_bonus = bonuses_left && atomic_load(&cell->allowance_end) == 0;
        uint64_t end = sdei_limit_after(cell->collected, 1 + base + (has_bonus ? bonus : 0));

        bonuses_left -= has_bonus;
        atomic_store(&cell->allowance_end, end);
        sdei_cell_trip_above(cell, end);
        if (sdei_cell_value(cell) >= end)
            atomic_store(&ledger->is_stale, true);
    }
}

static void
rebalance(struct ledger *ledger)
{
    if (try_lock(ledger)) {
        atomic_store(&ledger->is_stale, false);

        struct census census = collect(ledger);

        if (atomic_load(&ledger->primary))
            grant_allowances(ledger, &census);
        unlock(ledger);
    } else if (!atomic_load(&ledger->is_stale)) {
        atomic_store(&ledger->is_stale, true);
    }

    struct sdei_share *primary = atomic_load(&ledger->primary);

    if (primary && atomic_load(&ledger->is_stale))
        sdei_cell_trip(primary->cell);
}

static uint64_t
pay(struct sdei_share *share, uint64_t most, bool was_running, void *address)
{
    uint64_t self = sdei_thread_serial();
    uint64_t paid = 0;

    if (sdei_is_busy() || !atomic_load(&share->owed) || atomic_load(&share->owner) != self ||
        atomic_exchange(&share->paying_for, self) == self)
        return 0;
    /* A call may pause or close the share, and another thread may have paused it just now. */
    while (paid < most && atomic_load(&share->owner) == self &&
           atomic_load(&share->is_running) == was_running && take_owed(share, 1, 0)) {
        sdei_calls_add(SDEI_CALLS_MADE, 1);
        if (!share->ops->call(atomic_load(&share->client), address)) {
            sdei_calls_add(SDEI_CALLS_MADE, -1);
            sdei_share_owe(share, 1);
            break;
        }
        paid++;
    }
    atomic_compare_exchange_strong(&share->paying_for, &self, 0);
    return paid;
}

static uint64_t
limit_for_own(const struct sdei_share *own)
{
    const struct ledger *ledger = own->ledger;

    if (atomic_load(&own->owed))
        return 0;
    if (own == atomic_load(&ledger->primary))
        return atomic_load(&ledger->is_stale) ? 0 : atomic_load(&own->cell->allowance_end);

    uint64_t value = sdei_cell_value(own->cell);

    return sdei_limit_after(value, sdei_marks_distance(atomic_load(&own->next_mark),
                                                       value + atomic_load(&own->foreign),
                                                       atomic_load(&own->period)));
}

static uint64_t
limit_for(struct sdei_observer *observer, struct sdei_cell *cell)
{
    bool is_foreign =
        atomic_load(&((struct ledger *)observer)->primary) && !atomic_load(&cell->claims);
    uint64_t lowest = is_foreign ? atomic_load(&cell->allowance_end) : SDEI_NO_LIMIT;

    FOR_EACH_SHARE(own, cell) {
        uint64_t limit = atomic_load(&own->is_running) ? limit_for_own(own) : SDEI_NO_LIMIT;

        lowest = limit < lowest ? limit : lowest;
    }
    return lowest;
}

/* How many calls beyond the cap the step may have earned. */
static uint64_t
excess_of(int64_t amount, uint64_t period)
{
    uint64_t most = amount > SDEI_MAX_CALLS_PER_STEP ? ((uint64_t)amount - 1) / period + 1 : 0;

    return most > SDEI_MAX_CALLS_PER_STEP ? most - SDEI_MAX_CALLS_PER_STEP : 0;
}

static void
charge(struct sdei_share *share, const struct sdei_step *step, bool is_own)
{
    struct ledger *ledger = share->ledger;
    const struct sdei_cell *cell = step->cell;
    uint64_t excess = excess_of(step->amount, atomic_load(&share->period));

    if (excess)
        atomic_fetch_add(&share->excess, excess);
    if (share == atomic_load(&ledger->primary) &&
        (!cell || sdei_cell_value(cell) >= atomic_load(&cell->allowance_end) ||
         (is_own && atomic_load(&ledger->is_stale))))
        rebalance(ledger);
    if (is_own)
        advance(share, sdei_cell_value(cell));
    /* If the step is still to be collected, the collector drops the excess. */
    if (excess && (is_own || !atomic_load(&ledger->is_stale)))
        drop_excess(share);
}

static uint64_t
hear_step(struct sdei_observer *observer, const struct sdei_step *step)
{
    struct sdei_share *primary = atomic_load(&((struct ledger *)observer)->primary);
    struct sdei_cell *cell = step->cell;

    /* Either a thread that pauses a share sees this increment, or we see the pause. */
    SDEI_FENCE();
    if (primary && !(cell && atomic_load(&cell->claims)))
        charge(primary, step, false);
    if (!cell)
        return SDEI_NO_LIMIT;
    FOR_EACH_SHARE(own, cell)
        if (atomic_load(&own->is_running))
            charge(own, step, true);
    FOR_EACH_SHARE(own, cell)
        if (atomic_load(&own->is_running) && atomic_load(&own->owed) && own->ops->may_call())
            pay(own, SDEI_MAX_CALLS_PER_STEP, true, step->address);
    return limit_for(observer, cell);
}

struct sdei_status
sdei_share_open(struct sdei_event *event, bool is_private, const struct sdei_share_ops *ops,
                void *client, struct sdei_share **result)
{
    static const struct sdei_observer_ops ledger_ops = {hear_step, limit_for};

    sdei_registry_lock();

    struct ledger *ledger =
        (void *)sdei_counter_obtain_observer(event, &ledger_ops, sizeof *ledger);

    sdei_registry_unlock();

    struct sdei_cell *cell = ledger ? sdei_counter_own_cell(ledger->observer.counter) : NULL;
    struct sdei_share *share = cell ? atomic_load(&cell->shares) : NULL;

    while (share && (atomic_load(&share->owner) || share->is_private != is_private))
        share = share->next;
    if (cell && !share && (share = sdei_keep_lines(sizeof *share))) {
        share->ledger = ledger;
        share->cell = cell;
        share->ops = ops;
        share->is_private = is_private;
        SDEI_PUSH(&cell->shares, share);
    }
    if (!share)
        return SDEI_NO_MEMORY;
    atomic_store(&share->client, client);
    atomic_store(&share->owner, sdei_thread_serial());
    *result = share;
    return SDEI_OK;
}

void
sdei_share_load(struct sdei_share *share, struct sdei_progress progress)
{
    lock(share->ledger);
    atomic_store(&share->period, progress.period);
    share->distance_at_pause = progress.distance;
    share->rank = progress.rank;
    atomic_fetch_add(&share->owed, progress.owed);
    unlock(share->ledger);
}

struct sdei_progress
sdei_share_unload(struct sdei_share *share)
{
    lock(share->ledger);

    struct sdei_progress progress = {atomic_load(&share->period), share->distance_at_pause,
                                     atomic_exchange(&share->owed, 0), share->rank};

    unlock(share->ledger);
    return progress;
}

/* Every cell's allowance is void afterwards, so each thread collects at its next increment. */
static void
elect_primary(struct ledger *ledger)
{
    struct sdei_cell *first = sdei_counter_first_cell(ledger->observer.counter);
    struct sdei_share *earliest = NULL;

    for (struct sdei_cell *cell = first; cell; cell = sdei_cell_next(cell))
        FOR_EACH_SHARE(share, cell)
            if (atomic_load(&share->is_running) && !share->is_private &&
                (!earliest || share->rank < earliest->rank))
                earliest = share;
    atomic_store(&ledger->primary, earliest);
    for (struct sdei_cell *cell = sdei_counter_first_cell(ledger->observer.counter); cell;
         cell = sdei_cell_next(cell)) {
        atomic_store(&cell->allowance_end, 0);
        sdei_cell_trip(cell);
    }
}

static uint64_t
set_running(struct sdei_share *share, bool is_running)
{
    struct ledger *ledger = share->ledger;
    struct sdei_cell *cell = share->cell;

    lock(ledger);

    bool was_running = atomic_load(&share->is_running);

    /* First, or a signal handler's increment after the collection could still earn a call. */
    if (!is_running)
        atomic_store(&share->is_running, false);

    uint64_t sum = collect(ledger).sum;
    uint64_t position = cell->collected + atomic_load(&share->foreign);
    uint32_t claims = 0;

    if (is_running && !was_running) {
        atomic_store(&share->next_mark, position + share->distance_at_pause);
    } else if (was_running && !is_running) {
        advance(share, cell->collected);
        share->distance_at_pause = atomic_load(&share->next_mark) - position;
    }
    atomic_store(&share->is_running, is_running);
    FOR_EACH_SHARE(each, cell)
        claims += atomic_load(&each->is_running) && !each->is_private;
    atomic_store(&cell->claims, claims);
    elect_primary(ledger);
    unlock(ledger);
    return sum;
}

uint64_t
sdei_share_resume(struct sdei_share *share)
{
    return set_running(share, true);
}

uint64_t
sdei_share_pause(struct sdei_share *share)
{
    return set_running(share, false);
}

void
sdei_share_close(struct sdei_share *share)
{
    sdei_share_pause(share);
    drop_owed(share, UINT64_MAX, 0);
    atomic_store(&share->paying_for, 0); /* the owner may be a thread that a fork has lost */
    atomic_store(&share->owner, 0);
}

bool
sdei_share_is_running(const struct sdei_share *share)
{
    return atomic_load(&share->is_running);
}

bool
sdei_share_is_paying(const struct sdei_share *share)
{
    return atomic_load(&share->paying_for);
}

void
sdei_share_collect(struct sdei_share *share)
{
    if (share == atomic_load(&share->ledger->primary))
        rebalance(share->ledger);
}

uint64_t
sdei_share_owed(const struct sdei_share *share)
{
    return atomic_load(&share->owed);
}

uint64_t
sdei_share_pay(struct sdei_share *share, uint64_t most, bool is_running)
{
    uint64_t owed = atomic_load(&share->owed);

    return pay(share, owed < most ? owed : most, is_running, NULL);
}
