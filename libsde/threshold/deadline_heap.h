/* One thread's next deadline for each per-thread trigger on one counter.
 *
 * The deadlines form a binary heap with the nearest on top, so the cost of a crossing grows only
 * with the logarithm of their number. Only the cell's holder reads or writes the heap. Its signal
 * handlers are kept out by `is_updating`: one that interrupts an update leaves its increment for
 * that update to find.
 */
#pragma once

#include "kinds/cell.h"
#include "threshold/deadline.h"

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

void sdei_deadline_heap_drop_nearest(struct sdei_deadline_heap *heap);

/* Puts the heap in order again after its top has changed. */
void sdei_deadline_heap_sink_top(const struct sdei_deadline_heap *heap);

static inline void
sdei_thread_deadline_set_limit(struct sdei_thread_deadline *at, uint64_t value)
{
    at->limit = sdei_limit_after(value, sdei_deadline_distance(at->deadline, value, at->period));
}

/* Moves the nearest deadline past `value`, and returns how many times it was crossed. The heap must
 * not be empty. */
static inline uint64_t
sdei_deadline_heap_advance_nearest(const struct sdei_deadline_heap *heap, uint64_t value)
{
    struct sdei_thread_deadline *nearest = &heap->array->at[0];
    uint64_t crossed = 1;

    if (SDEI_LIKELY(value == nearest->deadline)) {
        nearest->deadline += nearest->period;
        nearest->limit = sdei_limit_after(value, nearest->period);
    } else {
        crossed = sdei_deadline_is_reached(nearest->deadline, value, nearest->period)
                      ? sdei_deadlines_within(value - nearest->deadline, nearest->period)
                      : 0;
        nearest->deadline += crossed * nearest->period;
        sdei_thread_deadline_set_limit(nearest, value);
    }
    if (SDEI_UNLIKELY(heap->count > 1))
        sdei_deadline_heap_sink_top(heap);
    return crossed;
}

static inline uint64_t
sdei_deadline_heap_limit(const struct sdei_deadline_heap *heap)
{
    return heap->count ? heap->array->at[0].limit : SDEI_NO_LIMIT;
}
