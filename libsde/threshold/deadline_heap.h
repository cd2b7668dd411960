/* One thread's progress towards each per-thread threshold of one counter.
 *
 * The heap are a heap with the nearest deadline on top, so a crossing costs the logarithm of their
 * number. Only the cell's holder touches them, one update at a time: a signal handler that finds
 * an update under way leaves its increment for that update to find.
 */
#pragma once

#include "kinds/cell.h"

struct sdei_thread_deadline {
    uint64_t limit; /* the cell's value at which to look again, which orders the heap */
    uint64_t deadline, period;
    struct sdei_handler *handler;
    uint64_t generation; /* the trigger's, when the due was made */
};

/* Made at the cell's first need, and never freed. */
struct sdei_deadline_heap {
    _Atomic bool is_updating;
    bool is_short_of_memory;  /* the heap lacks some due, so it is not used */
    uint32_t adoptions_seen;  /* the cell's */
    uint64_t generation_seen; /* the counter's */
    _Atomic uint64_t limit;   /* the nearest, as the last update left it */
    size_t count;
    struct sdei_deadline_array {
        size_t capacity;
        struct sdei_thread_deadline at[];
    } * array;
};

/* Returns false if memory is out. `value` is the cell's. */
bool sdei_deadline_heap_add(struct sdei_deadline_heap *heap, struct sdei_thread_deadline due,
                            uint64_t value);

/* Drops those for which `is_current` is false. */
void sdei_deadline_heap_prune(struct sdei_deadline_heap *heap,
                              bool (*is_current)(const struct sdei_thread_deadline *));

/* Moves the nearest due past `value`, and returns how many deadlines that crossed. */
uint64_t sdei_deadline_heap_advance_nearest(struct sdei_deadline_heap *heap, uint64_t value);
void sdei_deadline_heap_drop_nearest(struct sdei_deadline_heap *heap);

static inline uint64_t
sdei_deadline_heap_limit(const struct sdei_deadline_heap *heap)
{
    return heap->count ? heap->array->at[0].limit : SDEI_NO_LIMIT;
}
