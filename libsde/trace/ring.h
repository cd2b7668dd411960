/* One thread's ring of slices. The thread never waits for sdetool to empty it: it moves to a larger
 * one, and when there are none to be had it leaves whole entries out. Only one thread at a time may
 * use a ring. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "layout/format.h"

/* Returns whether there is now room for this many steps. `*ring` may be NULL at first. */
bool sdei_ring_make_room(struct sdei_slices **ring, size_t steps);

/* There must be room. If a signal handler has forked since, the child finds the ring zeroed. */
static inline void
sdei_ring_append(struct sdei_slices *ring, struct sdei_slice_step step)
{
    uint64_t head = atomic_load_explicit(&ring->head, memory_order_relaxed);
    uint64_t capacity = ring->capacity;

    ring->slots[capacity ? head & (capacity - 1) : 0] = step;
    /* Pairs with sdetool's load of `head`, which then sees the slot. */
    atomic_store_explicit(&ring->head, head + 1, memory_order_release);
}
