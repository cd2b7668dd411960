/* Each cell's events are cut into runs of one period, and one event of each run is sampled. Its
 * place is a hash of the seed, the cell and the run. So every event has the same chance, whatever
 * pattern the program has, and the same events are sampled if the program counts the same way
 * again.
 *
 * A cell's runs go on from one holder to the next, so short-lived threads get their share too.
 */
#include "threshold/sampling.h"

#include "base/hash.h"
#include "base/hooks.h"
#include "threshold/named.h"

/* Set before the observer is added. A fork's child changes the seed, which is never 0. */
static struct {
    uint64_t period;
    _Atomic uint64_t seed;
    sdei_sampler *take;
} sampling;

static _Atomic uint64_t forks; /* the threads that fork add to it */

static uint64_t
mix(uint64_t seed, uint64_t first, uint64_t second)
{
    return XXH3_64bits_withSeed((const uint64_t[]){first, second}, 2 * sizeof first, seed);
}

/* The cell's value once the sampled event of a run has been counted. */
static uint64_t
deadline_of(const struct sdei_cell *cell, uint64_t run)
{
    uint64_t place = mix(cell->sampling_seed, cell->index, run) % sampling.period;

    return SDEI_CELL_BIAS + run * sampling.period + place + 1;
}

/* The first run whose sampled event lies beyond the value. */
static uint64_t
run_after(const struct sdei_cell *cell, uint64_t value)
{
    uint64_t run = value > SDEI_CELL_BIAS ? (value - SDEI_CELL_BIAS) / sampling.period : 0;

    return run + (value >= deadline_of(cell, run));
}

static uint64_t
limit_for_samples(struct sdei_observer *observer, struct sdei_cell *cell)
{
    (void)observer;
    return SDEI_LOAD(&cell->is_sampling) || cell->sampling_seed != atomic_load(&sampling.seed)
               ? 0
               : deadline_of(cell, cell->next_run);
}

/* What is counted during a sample, as by a signal handler, waits for the next increment. */
static uint64_t
sample_increment(struct sdei_observer *observer, const struct sdei_increment *increment)
{
    struct sdei_cell *cell = increment->cell;

    if (!cell || SDEI_LOAD(&cell->is_sampling))
        return 0;
    SDEI_STORE(&cell->is_sampling, true);
    SDEI_IN_ORDER();

    uint64_t value = sdei_cell_value(cell), seed = atomic_load(&sampling.seed);

    if (cell->sampling_seed != seed) {
        cell->sampling_seed = seed;
        cell->next_run = run_after(cell, value - (uint64_t)increment->amount);
    }

    uint64_t first = cell->next_run;

    if (value >= deadline_of(cell, first)) {
        cell->next_run = run_after(cell, value);
        sampling.take(increment->address, (cell->next_run - first) * sampling.period);
    }
    SDEI_IN_ORDER();
    SDEI_STORE(&cell->is_sampling, false);
    return limit_for_samples(observer, cell);
}

bool
sdei_sampling_begin(const char *name, uint64_t period, uint64_t seed, sdei_sampler *take)
{
    static const struct sdei_observer_ops ops = {sample_increment, limit_for_samples};

    sampling.period = period;
    sampling.take = take;
    atomic_store(&sampling.seed, mix(seed, 0, 0) | 1);
    return sdei_observe_named(name, &ops);
}

static void
count_fork(void)
{
    atomic_fetch_add(&forks, 1);
}

/* Children that do the same work must not all sample the same events. */
static void
change_seed(void)
{
    atomic_store(&sampling.seed, mix(atomic_load(&sampling.seed), atomic_load(&forks), 1) | 1);
}

SDEI_HOOK(SDEI_START_THRESHOLDS, SDEI_SAVING_FOR_CHILD, count_fork)
SDEI_HOOK(SDEI_START_THRESHOLDS, SDEI_LEAVING_ARENA, change_seed)
