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
#include "base/signals.h"
#include "threshold/named.h"

/* Set before the observer is added. sdei_sampling_vary() changes the seed, which is never 0. */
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
    return cell->is_sampling || cell->sampling_seed != atomic_load(&sampling.seed)
               ? 0
               : deadline_of(cell, cell->next_run);
}

/* An increment takes no more runs than it can have crossed. The others belong to the increment that
 * a signal interrupted to make this one. */
static void
sample_due_runs(const struct sdei_increment *increment)
{
    struct sdei_cell *cell = increment->cell;
    uint64_t value = sdei_cell_value(cell), seed = atomic_load(&sampling.seed);
    uint64_t amount = (uint64_t)increment->amount;

    if (cell->sampling_seed != seed) {
        cell->sampling_seed = seed;
        cell->next_run = run_after(cell, value - amount);
    }
    if (increment->amount <= 0 || value < deadline_of(cell, cell->next_run))
        return;

    uint64_t due = run_after(cell, value) - cell->next_run;
    uint64_t most = 1 + (amount + sampling.period - 2) / sampling.period;
    uint64_t runs = due < most ? due : most;

    cell->next_run += runs;
    sampling.take(increment->address, runs * sampling.period);
}

/* Signals wait, since a handler might count, fork, or jump out in the middle of a sample. */
static uint64_t
sample_increment(struct sdei_observer *observer, const struct sdei_increment *increment)
{
    struct sdei_cell *cell = increment->cell;

    if (!cell || cell->is_sampling)
        return 0;
    if (sdei_cell_value(cell) >= limit_for_samples(observer, cell)) {
        sigset_t mask = sdei_block_signals();

        cell->is_sampling = true;
        sample_due_runs(increment);
        cell->is_sampling = false;
        pthread_sigmask(SIG_SETMASK, &mask, NULL);
    }
    return limit_for_samples(observer, cell);
}

bool
sdei_sampling_begin(const char *name, uint64_t period, uint64_t seed, sdei_sampler *take)
{
    static const struct sdei_observer_ops ops = {sample_increment, limit_for_samples};

    sampling.period = period;
    sampling.take = take;
    atomic_store(&sampling.seed, mix(seed, 0, 0) | 1);
    return sdei_observe_named(name, &ops, &(struct sdei_counter *){NULL});
}

void
sdei_sampling_vary(uint64_t salt)
{
    atomic_store(&sampling.seed, mix(atomic_load(&sampling.seed), salt, 1) | 1);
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
    sdei_sampling_vary(atomic_load(&forks));
}

SDEI_HOOK(SDEI_START_THRESHOLDS, SDEI_SAVING_FOR_CHILD, count_fork)
SDEI_HOOK(SDEI_START_THRESHOLDS, SDEI_LEAVING_ARENA, change_seed)
