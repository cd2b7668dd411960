/* Created counters: a cell per thread, summed on reading. Their definition has no details. */
#pragma once

#include "kinds/cell.h"
#include "kinds/event.h"

/* One increment, as thresholds hear of it. */
struct sdei_increment {
    struct sdei_cell *cell; /* NULL if the thread could not get one */
    int64_t amount;
    void *address;
    uint64_t generation; /* the counter's, when the increment was made */
};

struct sdei_observer;

/* All run on the cell's holder, perhaps in a signal handler. */
struct sdei_observer_ops {
    /* The cell reached its limit, which another observer may have set. Returns what limit() would
     * return, though it may be out of date. */
    uint64_t (*increment)(struct sdei_observer *observer, const struct sdei_increment *increment);
    /* The value at which the observer must next hear of the cell. */
    uint64_t (*limit)(struct sdei_observer *observer, struct sdei_cell *cell);
};

/* Observers stay listed for ever. One that has nothing to do asks for SDEI_NO_LIMIT. */
struct sdei_observer {
    const struct sdei_observer_ops *ops;
    struct sdei_counter *counter;
    struct sdei_observer *next;
};

struct sdei_counter {
    struct sdei_source source;
    struct sdei_shards cells;
    _Atomic(struct sdei_observer *) observers; /* pushed under the registry lock */
    _Atomic uint64_t generation;               /* watches started; under the registry lock */
    _Atomic uint64_t without_cell;             /* added by threads that could not get a cell */
    _Atomic uint64_t written;                  /* added by writes, which thresholds do not see */
    _Atomic uint64_t total_at_reset;           /* these two are set under the registry lock */
    _Atomic uint64_t level_baseline;
};

extern const struct sdei_kind sdei_counter_kind;

/* The event's present source if that is a created counter, or NULL. */
static inline struct sdei_counter *
sdei_as_counter(const struct sdei_event *event)
{
    return (struct sdei_counter *)sdei_event_source_if(event, &sdei_counter_kind);
}

#define SDEI_FOR_EACH_CELL(cell, counter)                                                          \
    SDEI_FOR_EACH_SHARD(struct sdei_cell, cell, &(counter)->cells)

/* This thread's cell, or NULL if memory is out. Signal-safe. */
struct sdei_cell *sdei_counter_own_cell(struct sdei_counter *counter);

/* The sum of all increments so far. Signal-safe. */
static inline uint64_t
sdei_counter_sum(const struct sdei_counter *counter)
{
    uint64_t sum = SDEI_LOAD(&counter->without_cell);

    SDEI_FOR_EACH_CELL(cell, counter)
        sum += sdei_cell_value(cell) - SDEI_CELL_BIAS;
    return sum;
}

/* Fills in the sample that goes with a sum, apart from `resets`. */
void sdei_counter_sample_at(const struct sdei_counter *counter, uint64_t sum,
                            struct sdei_sample *sample);

/* The argument is an event that is a counter. The caller holds the registry lock. */
void sdei_counter_reset(void *event);

/* The observer with these operations on the event's counter, which need not be registered yet.
 * The first call makes it, zeroed and of this size. Returns NULL if memory is out. The caller
 * holds the registry lock. */
struct sdei_observer *sdei_counter_obtain_observer(struct sdei_event *event,
                                                   const struct sdei_observer_ops *ops,
                                                   size_t size);

/* Counts on a counter that belongs to no event. Signal-safe. */
static inline void
sdei_counter_add_unobserved(struct sdei_counter *counter, uint64_t amount)
{
    struct sdei_cell *cell = (struct sdei_cell *)sdei_shard_find(counter->cells.slot);

    if (SDEI_UNLIKELY(!cell))
        cell = sdei_counter_own_cell(counter);
    if (cell)
        sdei_cell_add(cell, amount);
    else
        atomic_fetch_add(&counter->without_cell, amount);
}

/* The slow paths of sdei_counter_add(). */
int sdei_counter_add_without_cell(struct sdei_event *event, int64_t amount, void *address);
int sdei_counter_reached_limit(struct sdei_event *event, int64_t amount, void *address,
                               struct sdei_cell *cell);

/* Must be inlined into the public function, whose caller is the increment's address. */
static SDEI_ALWAYS_INLINE int
sdei_counter_add(struct sdei_event *event, int64_t amount)
{
    struct sdei_cell *cell = (struct sdei_cell *)sdei_shard_find(SDEI_LOAD(&event->counter_slot));

    if (SDEI_UNLIKELY(!cell))
        return sdei_counter_add_without_cell(event, amount, __builtin_return_address(0));
    if (SDEI_UNLIKELY(sdei_cell_add(cell, (uint64_t)amount)))
        return sdei_counter_reached_limit(event, amount, __builtin_return_address(0), cell);
    return SDE_OK;
}
