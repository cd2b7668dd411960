#include "kinds/last_value.h"

/* From its lowest bit up, `state` holds a bit for each copy that is being written, the index of the
 * current copy, and that copy's ticket. */
enum {
    INDEX_SHIFT = SDEI_LAST_VALUE_COPIES,
    BEING_WRITTEN = (1 << INDEX_SHIFT) - 1,
    TICKET_SHIFT = 32,
};

static unsigned
current_copy(uint64_t state)
{
    return (uint32_t)state >> INDEX_SHIFT;
}

static bool
is_later(uint32_t ticket, uint64_t state)
{
    return (int32_t)(ticket - (uint32_t)(state >> TICKET_SHIFT)) > 0;
}

void
sdei_last_value_store(struct sdei_last_value *last, uint32_t ticket,
                      const struct sdei_sample *sample)
{
    uint64_t state = atomic_load(&last->state), next;
    unsigned copy;

    do {
        copy = (unsigned)__builtin_ctzll(~(state | 1U << current_copy(state)));
        /* Drop the sample if a later one is current. Also drop it if no copy is spare: three other
         * threads are then storing samples at this very moment. */
        if (!is_later(ticket, state) || copy >= SDEI_LAST_VALUE_COPIES)
            return;
    } while (!atomic_compare_exchange_weak(&last->state, &state, state | 1U << copy));
    /* These pair with the loads in sdei_last_value_load(). If a slow thread there still takes this
     * copy for the current one and sees these stores, it also sees that `state` has changed, and
     * tries again. */
    atomic_store_explicit(&last->copies[copy].level, sample->level.bits, memory_order_release);
    atomic_store_explicit(&last->copies[copy].total, sample->total.bits, memory_order_release);
    state |= 1U << copy;
    do {
        next = state & ~(UINT64_C(1) << copy);
        if (is_later(ticket, state))
            next = (uint64_t)ticket << TICKET_SHIFT | copy << INDEX_SHIFT | (next & BEING_WRITTEN);
    } while (!atomic_compare_exchange_weak(&last->state, &state, next));
}

void
sdei_last_value_restart(struct sdei_last_value *last, const struct sdei_sample *sample)
{
    sdei_last_value_store_unordered(last, sample);
    /* Pairs with the loads of `state` in sdei_last_value_load(), which then sees the copy. */
    atomic_store_explicit(&last->state, (uint64_t)sdei_last_value_take_ticket(last) << TICKET_SHIFT,
                          memory_order_release);
}

void
sdei_last_value_load(const struct sdei_last_value *last, bool is_real, struct sdei_sample *sample)
{
    uint64_t state;

    do {
        state = atomic_load(&last->state);

        unsigned copy = current_copy(state);

        sample->level = sdei_value_from_bits(atomic_load(&last->copies[copy].level), is_real);
        sample->total = sdei_value_from_bits(atomic_load(&last->copies[copy].total), is_real);
    } while ((atomic_load(&last->state) ^ state) >> INDEX_SHIFT);
}
