/* One thread's progress towards each per-thread threshold of one counter.
 *
 * The tallies are a heap with the nearest mark on top, so a crossing costs the logarithm of their
 * number. Only the cell's holder touches them, one update at a time: a signal handler that finds
 * an update under way leaves its increment for that update to find.
 */
#pragma once

#include "kinds/cell.h"

struct sdei_tally {
    uint64_t limit; /* the cell's value at which to look again, which orders the heap */
    uint64_t next_mark, period;
    void *trigger;
    uint64_t arming; /* the trigger's, when the tally was made */
};

/* Made at the cell's first need, and never freed. */
struct sdei_tallies {
    _Atomic bool is_updating;
    bool is_short_of_memory; /* the heap lacks some tally, so it is not used */
    uint32_t adoptions_seen; /* the cell's */
    uint64_t armings_seen;   /* the counter's */
    _Atomic uint64_t limit;  /* the nearest, as the last update left it */
    size_t count;
    struct sdei_tally_heap {
        size_t capacity;
        struct sdei_tally at[];
    } * heap;
};

/* Returns false if memory is out. `value` is the cell's. */
bool sdei_tallies_add(struct sdei_tallies *tallies, struct sdei_tally tally, uint64_t value);

/* Drops those for which `is_current` is false. */
void sdei_tallies_prune(struct sdei_tallies *tallies,
                        bool (*is_current)(const struct sdei_tally *));

/* Moves the nearest tally past `value`, and returns how many marks that crossed. */
uint64_t sdei_tallies_advance_nearest(struct sdei_tallies *tallies, uint64_t value);
void sdei_tallies_drop_nearest(struct sdei_tallies *tallies);

static inline uint64_t
sdei_tallies_limit(const struct sdei_tallies *tallies)
{
    return tallies->count ? tallies->heap->at[0].limit : SDEI_NO_LIMIT;
}
