/* A metric is what the arena shows of one source. A registration makes it. A fork's child with an
 * arena of its own makes it again when it first needs it, perhaps in a signal handler.
 *
 * Everything here is lock-free and signal-safe. Whoever changes a source obtains its metric first,
 * and updates that afterwards. So the metric that wins a race to be made was filled in from a
 * source that had not changed yet. A thread that finds another's work half done finishes it, so
 * that nothing is counted before all the metrics that depend on it are there.
 */
#pragma once

#include "arena/arena.h"
#include "kinds/event.h"

/* The source's metric, or NULL if it has none in this process yet. */
static inline struct sdei_metric *
sdei_metric_of(const struct sdei_source *source)
{
    sdei_sharing_notice_fork();

    struct sdei_metric *metric = atomic_load(&source->metric);

    return sdei_arena_holds(metric) ? metric : NULL;
}

/* Opens the arena. In a fork's child, that shows the inherited events whose kind has
 * `changes_unseen`. The others get their metrics when they are first used. */
void sdei_metrics_open(void);

/* These make the metric if need be, with those of its modifiers or members. They return NULL if
 * memory is out, or the source has no event. The second is only for a `show_members`, since it does
 * not call sdei_metrics_open(). */
struct sdei_metric *sdei_metric_obtain(struct sdei_source *source);
struct sdei_metric *sdei_metric_obtain_member(struct sdei_source *source);

/* A signal handler that forks must not find a block of a published arena half made: the child would
 * finish it in memory that nobody reads. So these go round the making of one. */
sigset_t sdei_metric_begin_making(void);
void sdei_metric_end_making(const sigset_t *mask);

/* Sets and clears bits of the state, and counts a revision. The metric may be NULL. */
void sdei_metric_change_state(struct sdei_metric *metric, uint32_t set, uint32_t clear);

/* These give a shard of the source a new part, in the source's metric; or NULL if memory is out. A
 * tally starts at `origin`, and so adds nothing to the metric yet. */
struct sdei_part *sdei_metric_add_tally(struct sdei_source *source, struct sdei_shard *shard,
                                        uint64_t origin);
struct sdei_bins *sdei_metric_add_bins(struct sdei_source *source, struct sdei_shard *shard);

/* A sum's `value` and tallies together, before its `origin` is taken off. */
uint64_t sdei_metric_total(const struct sdei_metric *metric);

/* Two `disown` operations. The first is for a recorder or set, whose metric has in its `floor` what
 * a reset takes it back to. The second is for a metric that may hold a copy of its value. */
void sdei_metric_disown_items(struct sdei_source *source, struct sdei_metric *metric);
void sdei_metric_disown_copy(struct sdei_source *source, struct sdei_metric *metric);

/* A needless store would make a fork's child copy the page. */
static inline void
sdei_store_if_changed(_Atomic uint64_t *word, uint64_t value)
{
    if (SDEI_LOAD(word) != value)
        SDEI_STORE(word, value);
}

static inline void
sdei_raise_to(_Atomic uint64_t *highest, uint64_t value)
{
    uint64_t seen = SDEI_LOAD(highest);

    while (SDEI_UNLIKELY(value > seen) && !atomic_compare_exchange_weak(highest, &seen, value))
        continue;
}

/* Adds a description, unit or label. The text is never freed. It, or the metric, may be NULL. */
void sdei_metric_add_text(struct sdei_metric *metric, enum sdei_block_type type, const char *text,
                          int64_t number);

/* These go round the opening of a source at its registration, under the registry lock. The first
 * returns the metric from an earlier life, or NULL, and that goes to the second. */
struct sdei_metric *sdei_metric_begin_life(struct sdei_source *source);
void sdei_metric_show_life(struct sdei_source *source, struct sdei_metric *earlier);

/* For PAPI_SDE_long_long and the others. Anything else has no number. */
enum sdei_number_type sdei_number_type_of(int type);
