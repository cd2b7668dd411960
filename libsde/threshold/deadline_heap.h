/* One thread's next deadline for each per-thread trigger on one counter.
 *
 * The deadlines form a binary heap with the nearest on top, so the cost of a crossing grows only
 * with the logarithm of their number. Only the cell's holder reads or writes the heap. Its signal
 * handlers are kept out by `is_updating`: one that interrupts an update leaves its increment for
 * that update to find.
 */
#pragma once

#include "kinds/cell.h"

struct sdei_thread_deadline {
    uint64_t limit; /* the cell's value at which to check the deadline; the heap's key */
    uint64_t deadline, period;
    struct sdei_handler *handler;
    uint64_t generation; /* the trigger's when this was added; they differ once it is reused */
};

/* Allocated when a cell first needs one. It stays with the cell, and is never freed. */
struct sdei_deadline_heap {
    _Atomic bool is_updating;
    bool is_short_of_memory;  /* a deadline could not be added, so the heap is not used */
    uint32_t adoptions_seen;  /* differs from the cell's `adoptions` if the holder has changed */
    uint64_t generation_seen; /* the counter's generation when triggers were last added */
    _Atomic uint64_t limit;   /* the limit for the cell, as of the last update */
    size_t count;
    struct sdei_deadline_array {
        size_t capacity;
        struct sdei_thread_deadline at[];
    } * array;
};

/* `value` is the cell's present value. Returns false if memory is out. */
bool sdei_deadline_heap_add(struct sdei_deadline_heap *heap, struct sdei_thread_deadline item,
                            uint64_t value);

/* Drops the deadlines for which `is_current` returns false. */
void sdei_deadline_heap_prune(struct sdei_deadline_heap *heap,
                              bool (*is_current)(const struct sdei_thread_deadline *));

/* Moves the nearest deadline past `value`, and returns how many times it was crossed. The heap must
 * not be empty. */
uint64_t sdei_deadline_heap_advance_nearest(struct sdei_deadline_heap *heap, uint64_t value);
void sdei_deadline_heap_drop_nearest(struct sdei_deadline_heap *heap);

static inline uint64_t
sdei_deadline_heap_limit(const struct sdei_deadline_heap *heap)
{
    return heap->count ? heap->array->at[0].limit : SDEI_NO_LIMIT;
}
