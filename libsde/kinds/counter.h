/* Counters, as papi_sde_create_counter() makes them. Each thread adds to a cell of its own, and a
 * read sums the cells. A counter's struct sdei_definition needs no details. */
#pragma once

#include "kinds/cell.h"
#include "kinds/event.h"

/* Describes one increment to the counter's observers. `address` is the code that made it. */
struct sdei_increment {
    struct sdei_cell *cell; /* NULL if the thread could not get one */
    int64_t amount;
    void *address;
    uint64_t generation; /* the counter's `generation` when the increment was made */
};

struct sdei_observer;

/* Both run on the thread that is making an increment, perhaps in a signal handler. */
struct sdei_observer_ops {
    /* Called when the cell reaches its limit, which another observer may have asked for, and at
     * each increment of a thread that has no cell. Returns what limit() would return, though the
     * answer may be out of date. */
    uint64_t (*increment)(struct sdei_observer *observer, const struct sdei_increment *increment);
    /* Returns the value of the cell at which increment() must next be called. */
    uint64_t (*limit)(struct sdei_observer *observer, struct sdei_cell *cell);
};

/* An observer is how one sort of threshold learns of a counter's increments. A cell's limit is the
 * lowest that any observer asks for. Observers stay on the counter's list for ever, so one that has
 * nothing to do asks for SDEI_NO_LIMIT. */
struct sdei_observer {
    const struct sdei_observer_ops *ops;
    struct sdei_counter *counter;
    struct sdei_observer *next;
};

/* Any thread reads these fields with no lock. */
struct sdei_counter {
    struct sdei_source source;
    struct sdei_shards cells;
    _Atomic(struct sdei_observer *) observers; /* pushed under the registry lock */
    _Atomic uint64_t generation;               /* counts trigger starts; under the registry lock */
    _Atomic uint64_t without_cell;             /* added by threads that could not get a cell */
    _Atomic uint64_t written;                  /* added by PAPI_write; thresholds do not see it */
    /* The total at the last reset, and at the last reset or revival. The INSTANT value is measured
     * from the second. Both are written under the registry lock. */
    _Atomic uint64_t total_at_reset;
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

/* sdei_cell_clear_limit() for every cell. */
static inline void
sdei_counter_clear_limits(const struct sdei_counter *counter)
{
    SDEI_FOR_EACH_CELL(cell, counter)
        sdei_cell_clear_limit(cell);
}

static inline struct sdei_counter *
sdei_counter_of(const struct sdei_cell *cell)
{
    return SDEI_CONTAINER_OF(cell->shard.list, struct sdei_counter, cells);
}

/* This thread's cell, or NULL if memory is out. Signal-safe. */
struct sdei_cell *sdei_counter_own_cell(struct sdei_counter *counter);

/* The slow path of sdei_counter_sum(), for around a fork. */
uint64_t sdei_counter_save(const struct sdei_counter *counter);

/* The fast path of sdei_counter_sum(). A sum may become a baseline, and a child must not inherit
 * that without the counts below it. So this returns false if a fork has begun by the end. */
static inline bool
sdei_counter_try_sum(const struct sdei_counter *counter, uint64_t *sum)
{
    *sum = SDEI_LOAD(&counter->without_cell);
    SDEI_FOR_EACH_CELL(cell, counter)
        *sum += sdei_cell_value(cell) - SDEI_CELL_BIAS;
    atomic_signal_fence(memory_order_seq_cst);
    return sdei_sharing_is_steady();
}

/* The sum of all increments so far. Signal-safe. */
static inline uint64_t
sdei_counter_sum(const struct sdei_counter *counter)
{
    uint64_t sum;

    return sdei_counter_try_sum(counter, &sum) ? sum : sdei_counter_save(counter);
}

/* Fills in the sample, apart from `resets`, as if sdei_counter_sum() had returned `sum`. */
void sdei_counter_sample_at(const struct sdei_counter *counter, uint64_t sum,
                            struct sdei_sample *sample);

/* Resets a counter for all its readers. The caller holds the registry lock. The argument is the
 * counter's struct sdei_event, typed so that sdei_registry_on_fork() can take this function. */
void sdei_counter_reset(void *event);

/* Returns the observer that has these operations on the event's counter. The event need not be
 * registered yet. The first call allocates the observer as `size` zeroed bytes, so it can be the
 * first member of a larger struct. Returns NULL if memory is out. The caller holds the registry
 * lock. */
struct sdei_observer *sdei_counter_obtain_observer(struct sdei_event *event,
                                                   const struct sdei_observer_ops *ops,
                                                   size_t size);

/* Adds to a counter that belongs to no event, and so has no observers to tell. The first is the
 * slow path of the second. Signal-safe. */
void sdei_counter_add_first_unobserved(struct sdei_counter *counter, uint64_t amount);

static inline void
sdei_counter_add_unobserved(struct sdei_counter *counter, uint64_t amount)
{
    struct sdei_tally *tally = (struct sdei_tally *)sdei_part_find(counter->cells.slot);

    if (SDEI_LIKELY(tally))
        sdei_tally_add(tally, amount);
    else
        sdei_counter_add_first_unobserved(counter, amount);
}

/* The slow paths of sdei_counter_add(). */
int sdei_counter_add_without_cell(struct sdei_event *event, int64_t amount, void *address);
int sdei_counter_reached_limit(struct sdei_event *event, int64_t amount, void *address,
                               struct sdei_tally *tally);

/* `address` is the place in the user's code that made the increment. NULL stands for the return
 * address of the function that this is inlined into, which is then loaded only on a slow path. */
static SDEI_ALWAYS_INLINE int
sdei_counter_add(struct sdei_event *event, int64_t amount, void *address)
{
    struct sdei_tally *tally = (struct sdei_tally *)sdei_part_find(SDEI_LOAD(&event->counter_slot));

    if (SDEI_UNLIKELY(!tally))
        return sdei_counter_add_without_cell(event, amount,
                                             address ? address : __builtin_return_address(0));
    sdei_tally_add(tally, (uint64_t)amount);
    if (SDEI_UNLIKELY(sdei_tally_is_at_limit(tally)))
        return sdei_counter_reached_limit(event, amount,
                                          address ? address : __builtin_return_address(0), tally);
    return SDE_OK;
}
