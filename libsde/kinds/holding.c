#include "kinds/holding.h"

/* The holding is void by now, so a reader never finds these counts in both blocks. */
static void
keep_past(const struct sdei_holding *holding, const struct sdei_metric *metric, uint64_t end)
{
    const struct sdei_thread_block *thread = (void *)(uintptr_t)atomic_load(&holding->thread);
    uint64_t origin = atomic_load(&metric->origin), amount = end - atomic_load(&holding->start);
    struct sdei_past_holding *past =
        thread->is_kept && amount ? sdei_arena_alloc(SDEI_BLOCK_PAST_HOLDING, sizeof *past) : NULL;

    if (!past)
        return;
    *past =
        (struct sdei_past_holding){past->block, holding->metric, (uintptr_t)thread, amount, origin};
    sdei_arena_push(&sdei_arena_open()->holdings, &past->block);
}

void
sdei_holding_begin(struct sdei_cell *cell, const struct sdei_metric *metric,
                   const struct sdei_tally *tally, uint64_t start)
{
    const struct sdei_thread_block *thread = metric ? sdei_thread_show() : NULL;
    struct sdei_holding *holding = atomic_load(&cell->holding);
    bool is_new = !sdei_arena_holds(holding);

    if (!is_new && atomic_exchange(&holding->serial, 0) && metric)
        keep_past(holding, metric, start);
    if (!thread || (is_new && !(holding = sdei_arena_alloc(SDEI_BLOCK_HOLDING, sizeof *holding))))
        return;
    atomic_store(&holding->start, start);
    sdei_arena_point(&holding->thread, thread);
    if (atomic_load(&holding->thread) == (uintptr_t)thread) /* unless the file is full */
        atomic_store(&holding->serial, atomic_load(&thread->serial));
    if (is_new) {
        holding->metric = (uintptr_t)metric;
        holding->tally = (uintptr_t)tally;
        sdei_arena_push(&sdei_arena_open()->holdings, &holding->block);
        atomic_store(&cell->holding, holding);
    }
}

/* If the swap fails, a new holder has just stored a later value, which must stay. A needless one
 * would make a fork's child copy the page. */
void
sdei_holding_restart(const struct sdei_cell *cell)
{
    struct sdei_holding *holding = atomic_load(&cell->holding);

    if (!sdei_arena_holds(holding))
        return;

    /* A new holder clears `is_abandoned` before it stores its serial, so that one is never voided.
     */
    uint64_t serial = atomic_load(&holding->serial);
    uint64_t before = atomic_load(&holding->start), value = sdei_cell_value(cell);

    if (serial && atomic_load(&cell->shard.is_abandoned))
        atomic_compare_exchange_strong(&holding->serial, &serial, 0);
    if (value != before)
        atomic_compare_exchange_strong(&holding->start, &before, value);
}
