/* Regions. Each thread keeps a stack of the entries that it has open. The end of one adds to the
 * region's modifiers, of which the count and the time are ordinary counters. A region's struct
 * sdei_definition needs no details. */
#pragma once

#include "base/limits.h"
#include "kinds/event.h"

/* One open entry. */
struct sdei_entry_frame {
    struct sdei_source *region; /* NULL in a frame that is not in use, or not yet */
    int64_t start;
    /* The region's outermost frame sums in `credited` the time that the entries inside it have
     * added to the region. Each frame notes that sum at its start, and so can leave their time out.
     */
    _Atomic uint64_t credited;
    uint64_t credited_before;
    uint64_t folded; /* entries of the same region inside this one that have lost their frames */
    bool is_timed;   /* the region was enabled at its start */
    bool has_interrupted;             /* a signal handler began it, inside another begin or end */
    bool is_traced;                   /* the tracer sets it */
    struct sdei_traced_entry *traced; /* the tracer's; it is used again with the frame */
};

/* Only the thread that holds it, and that thread's signal handlers, use it. */
struct sdei_region_stack {
    struct sdei_shard shard;
    struct sdei_part part; /* what the thread's directory points to; it is not in the arena */
    uintptr_t changing_at; /* the stack pointer of the begin or end in progress, or 0 */
    size_t depth;
    bool is_fresh;            /* it has just been taken; the tracer clears this */
    struct sdei_trace *trace; /* the tracer's */
    struct sdei_entry_frame frames[SDEI_MAX_NESTING];
};

/* Hears of the entries, on their own threads. `place` is the index of a frame. One thread is never
 * inside two of the first four at once, though a signal handler may jump out of one. */
struct sdei_region_tracer {
    /* These come before and after the entry's start is taken, so that its time leaves out the work
     * of the first. The second is only for a frame that the first has marked as traced. */
    void (*begin)(struct sdei_region_stack *stack, size_t place);
    void (*start)(struct sdei_region_stack *stack, size_t place);
    /* Both of these also drop the frames above the place. */
    void (*end)(struct sdei_region_stack *stack, size_t place, int64_t time, uint64_t duration);
    void (*drop)(struct sdei_region_stack *stack, size_t place);
    void (*fold)(const struct sdei_entry_frame *frame); /* a traced one is about to be lost */
    void (*miss)(void); /* of an entry that `begin` will not hear of */
    void (*restart)(
        struct sdei_region_stack *stack); /* as a fork's child leaves its parent's arena */
};

extern const struct sdei_kind sdei_region_kind;

/* Any thread may set the first, before it creates a region. Any thread adds to the second. */
extern _Atomic(const struct sdei_region_tracer *) sdei_region_tracer;
extern _Atomic uint64_t sdei_region_errors;

/* Lock-free and signal-safe. `address` is the user's code, for thresholds on the counters. */
void sdei_region_begin(const struct sdei_event *event);
void sdei_region_end(const struct sdei_event *event, void *address);

/* The clock of regions, in nanoseconds. */
int64_t sdei_region_clock(void);
