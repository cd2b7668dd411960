#include "trace/ring.h"

#include "base/hooks.h"
#include "base/signals.h"
#include "kinds/metric.h"

enum {
    FIRST_SLOTS = 1 << 9,
    GROWTH = 4,
    MOST_SLOTS = 1 << 19,
    /* For all the rings but each thread's first. It is 48 MiB, which fits in a container's
     * /dev/shm. */
    SLOTS_FOR_GROWTH = 1 << 21,
};

static _Atomic uint64_t slots_taken; /* any thread adds, and a fork's child clears it */

SDEI_NOINLINE static bool
replace(struct sdei_slices **ring)
{
    uint64_t capacity = sdei_arena_holds(*ring) ? GROWTH * (*ring)->capacity : FIRST_SLOTS;
    uint64_t taken = atomic_load(&slots_taken);

    do {
        if (capacity > MOST_SLOTS ||
            (capacity > FIRST_SLOTS && taken + capacity > SLOTS_FOR_GROWTH))
            return false;
    } while (capacity > FIRST_SLOTS &&
             !atomic_compare_exchange_weak(&slots_taken, &taken, taken + capacity));

    sigset_t mask = sdei_block_signals();
    struct sdei_slices *made =
        sdei_arena_alloc(SDEI_BLOCK_SLICES, sizeof *made + capacity * sizeof *made->slots);

    if (made) {
        made->capacity = capacity;
        sdei_arena_push(&sdei_arena_open()->extras, &made->block);
        *ring = made;
    }
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return made;
}

bool
sdei_ring_make_room(struct sdei_slices **ring, size_t steps)
{
    return (sdei_arena_holds(*ring) &&
            SDEI_LOAD(&(*ring)->head) - atomic_load(&(*ring)->tail) + steps <= (*ring)->capacity) ||
           replace(ring);
}

static void
forget_parents_rings(void)
{
    atomic_store(&slots_taken, 0);
}

SDEI_HOOK(SDEI_START_THRESHOLDS, SDEI_LEAVING_ARENA, forget_parents_rings)
