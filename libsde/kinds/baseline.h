/* A baseline: the total from which one reader measures one DELTA event. */
#pragma once

#include "kinds/event.h"

/* One thread at a time writes it: for a cursor's baseline, the thread that resets the cursor. Other
 * threads and signal handlers may read it meanwhile with no lock, and get either the old total or
 * the new one. `resets` is the event's count of resets when the total was sampled. */
struct sdei_baseline {
    _Atomic uint64_t bits;
    _Atomic uint32_t resets;
    _Atomic bool is_real;
};

static inline void
sdei_baseline_set(struct sdei_baseline *baseline, struct sdei_value total, uint32_t resets)
{
    /* These releases pair with the loads in the functions below. A thread that sees the new
     * `resets` also sees the new `bits`. A thread that sees the new `bits` and then samples the
     * event gets a total that is no older than the baseline. */
    SDEI_STORE(&baseline->is_real, total.is_real);
    atomic_store_explicit(&baseline->bits, total.bits, memory_order_release);
    atomic_store_explicit(&baseline->resets, resets, memory_order_release);
}

static inline struct sdei_value
sdei_baseline_total(const struct sdei_baseline *baseline)
{
    uint64_t bits = atomic_load(&baseline->bits);

    return sdei_value_from_bits(bits, SDEI_LOAD(&baseline->is_real));
}

static inline void
sdei_baseline_copy(struct sdei_baseline *to, const struct sdei_baseline *from)
{
    uint32_t resets = atomic_load(&from->resets);

    sdei_baseline_set(to, sdei_baseline_total(from), resets);
}

/* Returns the DELTA value: the sample's total minus the baseline. If the event has been reset since
 * the baseline was set, it measures from that reset instead. */
static inline struct sdei_value
sdei_baseline_measure(const struct sdei_baseline *baseline, const struct sdei_sample *sample)
{
    bool was_discarded = atomic_load(&baseline->resets) != sample->resets;
    struct sdei_value from = was_discarded ? sdei_value_from_bits(sample->total_at_reset, false)
                                           : sdei_baseline_total(baseline);
    struct sdei_value change = sdei_value_subtract(sample->total, from);

    return sample->is_32_bits && !change.is_real ? sdei_integer((int32_t)change.integer) : change;
}
