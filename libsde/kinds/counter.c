/* How a holder raises its cell's limit without undoing another thread's clearing of it.
 *
 * The other thread first changes an observer's state, and then clears the limit to 0. The holder
 * first stores SDEI_LIMIT_UPDATING as the limit, then asks the observers for a new limit, and
 * installs that with a compare-and-swap that expects SDEI_LIMIT_UPDATING. All these accesses are
 * sequentially consistent, so either the holder sees the new state, or its swap fails and the limit
 * stays 0. SDEI_LIMIT_UPDATING is so low that it acts as a cleared limit, so an increment that a
 * signal handler makes in between also takes the slow path.
 */
#include "kinds/counter.h"

#include <errno.h>

#include "base/memory.h"
#include "kinds/holding.h"
#include "kinds/metric.h"

static struct sdei_shard *
create_cell(uint32_t index)
{
    struct sdei_cell *cell = sdei_alloc_lines(sizeof *cell);

    if (!cell)
        return NULL;
    atomic_init(&cell->saved, SDEI_CELL_BIAS);
    cell->collected = SDEI_CELL_BIAS;
    cell->index = index;
    cell->shard.is_cell = true;
    return &cell->shard;
}

static struct sdei_source *
source_of(const struct sdei_shard *shard)
{
    return &sdei_counter_of((const struct sdei_cell *)shard)->source;
}

/* A cell that has a holder already is one that this thread held before a fork. */
static struct sdei_part *
create_tally(struct sdei_shard *shard)
{
    struct sdei_cell *cell = (struct sdei_cell *)shard;
    uint64_t origin = SDEI_LOAD(&cell->saved);
    struct sdei_part *part = sdei_metric_add_tally(source_of(shard), shard, origin);

    if (part && atomic_load(&shard->holder))
        sdei_holding_begin(cell, sdei_metric_of(source_of(shard)), (struct sdei_tally *)part,
                           origin);
    return part;
}

static void
adopt_cell(struct sdei_shard *shard)
{
    struct sdei_cell *cell = (struct sdei_cell *)shard;
    uint64_t value = sdei_cell_value(cell);

    cell->holders_errno = &errno;
    cell->is_sampling = false; /* a fork may have lost the last holder in the middle of a sample */
    SDEI_STORE(&cell->at_adoption, value);
    SDEI_STORE(&cell->at_reset, value);
    SDEI_STORE(&cell->level_baseline, value);
    atomic_fetch_add(&cell->adoptions, 1);
    sdei_cell_clear_limit(cell);
    sdei_holding_begin(cell, sdei_metric_of(source_of(shard)), sdei_cell_tally(cell), value);
}

struct sdei_cell *
sdei_counter_own_cell(struct sdei_counter *counter)
{
    static const struct sdei_shard_maker maker = {create_cell, create_tally, true, adopt_cell};

    return (struct sdei_cell *)sdei_shard_obtain(&counter->cells, &maker);
}

void
sdei_counter_add_first_unobserved(struct sdei_counter *counter, uint64_t amount)
{
    /* A thread's first cell may allocate from the host, which must not happen under a lock. */
    const struct sdei_cell *cell = sdei_is_busy() ? NULL : sdei_counter_own_cell(counter);

    if (cell)
        sdei_tally_add(sdei_cell_tally(cell), amount);
    else
        atomic_fetch_add(&counter->without_cell, amount);
}

struct sdei_observer *
sdei_counter_obtain_observer(struct sdei_event *event, const struct sdei_observer_ops *ops,
                             size_t size)
{
    struct sdei_counter *counter = (void *)sdei_event_obtain_source(event, &sdei_counter_kind);
    struct sdei_observer *observer = counter ? atomic_load(&counter->observers) : NULL;

    while (observer && observer->ops != ops)
        observer = observer->next;
    if (counter && !observer && (observer = sdei_alloc_lines(size))) {
        observer->ops = ops;
        observer->counter = counter;
        SDEI_PUSH(&counter->observers, observer);
    }
    return observer;
}

SDEI_NOINLINE static void
update_limit(const struct sdei_counter *counter, struct sdei_cell *cell)
{
    uint64_t marker = SDEI_LIMIT_UPDATING;
    uint64_t lowest = SDEI_NO_LIMIT;
    struct sdei_tally *tally = sdei_cell_tally(cell);

    atomic_store(&tally->limit, marker);
    SDEI_FOR_EACH(struct sdei_observer, each, &counter->observers) {
        uint64_t limit = each->ops->limit(each, cell);

        lowest = limit < lowest ? limit : lowest;
    }
    atomic_compare_exchange_strong(&tally->limit, &marker,
                                   lowest == SDEI_LIMIT_UPDATING ? 0 : lowest);
}

static SDEI_ALWAYS_INLINE void
notify_observers(const struct sdei_counter *counter, struct sdei_cell *cell, int64_t amount,
                 void *address)
{
    const struct sdei_increment *increment =
        &(struct sdei_increment){cell, amount, address, atomic_load(&counter->generation)};
    int *own_errno = cell ? cell->holders_errno : &errno, saved_errno = *own_errno;
    uint64_t lowest = SDEI_NO_LIMIT;

    SDEI_FOR_EACH(struct sdei_observer, each, &counter->observers) {
        uint64_t limit = each->ops->increment(each, increment);

        lowest = limit < lowest ? limit : lowest;
    }
    *own_errno = saved_errno;
    if (!cell)
        return;
    /* A limit that is too low is safe, since it only causes a needless slow path. So skip the
     * update if the limit is not too high and the next increment must take the slow path anyway. */
    if (lowest > sdei_cell_value(cell) + 1 || SDEI_LOAD(&sdei_cell_tally(cell)->limit) > lowest)
        update_limit(counter, cell);
}

int
sdei_counter_reached_limit(struct sdei_event *event, int64_t amount, void *address,
                           struct sdei_tally *tally)
{
    struct sdei_cell *cell = (struct sdei_cell *)sdei_shard_of(&tally->part);

    /* A signal handler has forked during the increment, and this is the child. If that was before
     * the add, the add has gone to the zeroed memory that replaced the tally. */
    if (SDEI_UNLIKELY(!cell))
        return sdei_counter_add_without_cell(event, atomic_exchange(&tally->value, 0) ? amount : 0,
                                             address);
    notify_observers(sdei_counter_of(cell), cell, amount, address);
    return SDE_OK;
}

/* Adds to one of the counter's own words, and to its metric. */
static void
add_to_word(struct sdei_counter *counter, _Atomic uint64_t *word, uint64_t amount)
{
    struct sdei_metric *metric = sdei_metric_obtain(&counter->source);

    atomic_fetch_add(word, amount);
    if (metric)
        atomic_fetch_add(&metric->value, amount);
}

int
sdei_counter_add_without_cell(struct sdei_event *event, int64_t amount, void *address)
{
    if (!atomic_load(&event->is_enabled))
        return SDE_OK;

    struct sdei_counter *counter = sdei_as_counter(event);

    if (!counter)
        return sdei_report("papi_sde_inc_counter", event->name,
                           SDEI_INVALID("not a created counter"));

    struct sdei_cell *cell = sdei_counter_own_cell(counter);
    struct sdei_tally *tally = cell ? sdei_cell_tally(cell) : NULL;

    if (cell)
        sdei_tally_add(tally, (uint64_t)amount);

    bool is_at_limit = !cell || sdei_tally_is_at_limit(tally);

    atomic_signal_fence(memory_order_seq_cst);
    if (cell && !sdei_shard_of(&tally->part)) /* a signal handler has forked meanwhile */
        return sdei_counter_reached_limit(event, amount, address, tally);
    if (!cell)
        add_to_word(counter, &counter->without_cell, (uint64_t)amount);
    if (!sdei_sharing_is_steady())
        sdei_counter_save(counter);
    if (is_at_limit)
        notify_observers(counter, cell, amount, address);
    return SDE_OK;
}

uint64_t
sdei_counter_save(const struct sdei_counter *counter)
{
    uint64_t sum = SDEI_LOAD(&counter->without_cell);

    sdei_sharing_notice_fork();
    SDEI_FOR_EACH_CELL(cell, counter) {
        uint64_t saved = atomic_load(&cell->saved), value;

        /* The swap keeps an older value from replacing a newer one. A needless one would make the
         * parent copy the page. */
        while ((value = sdei_cell_value(cell)) != saved &&
               !atomic_compare_exchange_strong(&cell->saved, &saved, value))
            continue;
        sum += value - SDEI_CELL_BIAS;
    }
    return sum;
}

static void
save_counter(struct sdei_source *source)
{
    sdei_counter_save((const struct sdei_counter *)source);
}

static uint64_t
total_of(const struct sdei_counter *counter)
{
    return sdei_counter_sum(counter) + SDEI_LOAD(&counter->written);
}

void
sdei_counter_sample_at(const struct sdei_counter *counter, uint64_t sum, struct sdei_sample *sample)
{
    sample->total_at_reset = atomic_load(&counter->total_at_reset);
    sample->total_at_registration = atomic_load(&counter->level_baseline);
    sample->total.bits = sum + SDEI_LOAD(&counter->written);
    sample->level.bits = sample->total.bits - sample->total_at_registration;
}

/* The counter's baselines are loaded before its cells. In the other order, a reset in between could
 * put a baseline above the sum, and give a negative value. */
static bool
sample_counter(struct sdei_source *source, enum sdei_sampling sampling, struct sdei_sample *sample)
{
    const struct sdei_counter *counter = (const struct sdei_counter *)source;

    (void)sampling;
    sdei_counter_sample_at(counter, 0, sample);

    uint64_t sum = sdei_counter_sum(counter);

    sample->total.bits += sum;
    sample->level.bits += sum;
    return true;
}

static void
sample_own_cell(const struct sdei_source *source, const struct sdei_thread *thread,
                struct sdei_sample *sample)
{
    const struct sdei_cell *cell =
        (void *)sdei_shard_held_by(thread, &((const struct sdei_counter *)source)->cells);

    if (!cell)
        return;

    uint64_t origin = atomic_load(&cell->at_adoption);

    sample->total_at_reset = atomic_load(&cell->at_reset) - origin;
    sample->total_at_registration = atomic_load(&cell->level_baseline) - origin;
    sample->total.bits = sdei_cell_value(cell) - origin;
    sample->level.bits = sample->total.bits - sample->total_at_registration;
}

/* Sets one of the cell's baselines to the cell's value. If the swap fails, a new holder has just
 * stored a later value, which must stay. */
static void
note_value(_Atomic uint64_t *baseline, const struct sdei_cell *cell)
{
    uint64_t before = atomic_load(baseline);

    atomic_compare_exchange_strong(baseline, &before, sdei_cell_value(cell));
}

/* A counter's metric has in its `floor` the total from which the DELTA value is measured. That is
 * the total at the last reset or, in a child that has had none, at the fork. */
static void
show_origin(const struct sdei_counter *counter, struct sdei_metric *metric)
{
    atomic_store(&metric->origin,
                 atomic_load(sdei_event_is_instant(counter->source.event) ? &counter->level_baseline
                                                                          : &metric->floor));
}

static void
show_counter(struct sdei_source *source, struct sdei_metric *metric, enum sdei_showing showing)
{
    const struct sdei_counter *counter = (const struct sdei_counter *)source;

    if (showing != SDEI_SHOW_REVIVED) {
        uint64_t total = total_of(counter);

        SDEI_STORE(&metric->value, total);
        SDEI_STORE(&metric->floor,
                   showing == SDEI_SHOW_INHERITED ? total : SDEI_LOAD(&counter->total_at_reset));
        SDEI_STORE(&metric->inherited, total - SDEI_LOAD(&counter->level_baseline));
    }
    if (!sdei_event_is_instant(source->event))
        SDEI_STORE(&metric->inherited, 0);
    show_origin(counter, metric);
}

static void
disown_counts(struct sdei_source *source, struct sdei_metric *metric)
{
    uint64_t total = sdei_metric_total(metric);

    sdei_store_if_changed(&metric->floor, total);
    if (sdei_event_is_instant(source->event))
        sdei_store_if_changed(&metric->inherited, total - atomic_load(&metric->origin));
    else
        sdei_store_if_changed(&metric->origin, total);
    SDEI_FOR_EACH_CELL(cell, (const struct sdei_counter *)source)
        sdei_holding_restart(cell);
}

static void
restart_level(struct sdei_counter *counter, bool is_reset)
{
    struct sdei_metric *metric = sdei_metric_of(&counter->source);
    uint64_t total = total_of(counter);

    atomic_store(&counter->level_baseline, total);
    if (is_reset)
        atomic_store(&counter->total_at_reset, total);
    SDEI_FOR_EACH_CELL(cell, counter) {
        note_value(&cell->level_baseline, cell);
        if (is_reset)
            note_value(&cell->at_reset, cell);
        if (is_reset || sdei_event_is_instant(counter->source.event))
            sdei_holding_restart(cell);
    }
    /* The origin moves last, so that the threads' parts never come to more than the whole. */
    if (metric && is_reset)
        atomic_store(&metric->floor, total);
    if (metric)
        show_origin(counter, metric);
}

void
sdei_counter_reset(void *subject)
{
    struct sdei_event *event = subject;
    struct sdei_source *source = sdei_event_find_source(event, &sdei_counter_kind);

    sdei_metric_obtain(source);
    restart_level((struct sdei_counter *)source, true);
    atomic_fetch_add(&event->resets, 1);
}

static struct sdei_status
write_counter(struct sdei_source *source, uint64_t bits)
{
    struct sdei_counter *counter = (struct sdei_counter *)source;
    uint64_t level = total_of(counter) - atomic_load(&counter->level_baseline);

    add_to_word(counter, &counter->written, bits - level);
    return SDEI_OK;
}

static void
init_counter(struct sdei_source *source)
{
    sdei_shards_init(&((struct sdei_counter *)source)->cells);
}

static bool
open_counter(struct sdei_source *source, const void *details, bool is_revival)
{
    (void)details;
    restart_level((struct sdei_counter *)source, !is_revival);
    return is_revival;
}

static void
enable_counter(struct sdei_event *event, struct sdei_source *source, bool is_enabled)
{
    atomic_store(&event->counter_slot,
                 is_enabled ? ((struct sdei_counter *)source)->cells.slot : 0);
}

const struct sdei_kind sdei_counter_kind = {
    .name = "counter",
    .number = SDE_KIND_COUNTER,
    .size = sizeof(struct sdei_counter),
    .is_plain_number = true,
    .never_blocks = true,
    .sees_increments = true,
    .form = SDEI_FORM_SUM,
    .init = init_counter,
    .open = open_counter,
    .enable = enable_counter,
    .sample = sample_counter,
    .sample_thread = sample_own_cell,
    .write = write_counter,
    .show = show_counter,
    .save = save_counter,
    .disown = disown_counts,
};
