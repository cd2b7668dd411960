#include "agent/marks.h"

#include <stdlib.h>

#include "agent/setup.h"
#include "protocol/clock.h"

struct marker {
    _Atomic(struct sdei_marks *)
        ring; /* any thread sets it; in a fork's child it is zeroed memory */
};

struct marker *
marks_new_marker(void)
{
    return calloc(1, sizeof(struct marker));
}

/* A ring that loses the race to be the marker's stays empty. */
static struct sdei_marks *
obtain_ring(struct marker *marker, const char *name)
{
    struct sdei_marks *before = atomic_load(&marker->ring);

    if (before && before->block.size)
        return before;

    const char *copy = services->copy_text(name);
    struct sdei_marks *ring = copy ? services->allocate(SDEI_BLOCK_MARKS, sizeof *ring) : NULL;

    if (!ring)
        return NULL;
    ring->name = (uintptr_t)copy;
    services->add_extra(&ring->block);
    return atomic_compare_exchange_strong(&marker->ring, &before, ring) ? ring : before;
}

void
marks_add(struct marker *marker, const char *name, uint64_t crossings)
{
    struct sdei_marks *ring = obtain_ring(marker, name);

    if (!ring)
        return;

    int64_t now = monotonic_now();
    uint64_t head = atomic_load(&ring->head);

    atomic_fetch_add(&ring->crossings, crossings);
    do {
        if ((int64_t)(head - atomic_load(&ring->tail)) >= SDEI_MARK_SLOTS) {
            atomic_fetch_add(&ring->merged, 1);
            atomic_fetch_add(&ring->carried, crossings);
            return;
        }
    } while (!atomic_compare_exchange_weak(&ring->head, &head, head + 1));

    struct sdei_mark *slot = &ring->slots[head % SDEI_MARK_SLOTS];

    atomic_store(&slot->time, now);
    atomic_store(&slot->crossings, crossings + atomic_exchange(&ring->carried, 0));
}
