#include "threshold/handler.h"

/* Takes up to `most` owed calls, leaving at least `floor`. */
static uint64_t
take_owed(struct sdei_handler *handler, uint64_t most, uint64_t floor)
{
    uint64_t owed = atomic_load(&handler->owed);
    uint64_t taken;

    do {
        if (owed <= floor)
            return 0;
        taken = owed - floor < most ? owed - floor : most;
    } while (!atomic_compare_exchange_weak(&handler->owed, &owed, owed - taken));
    sdei_account_add(SDEI_CALLS_OWED, -(int64_t)taken);
    return taken;
}

static void
drop_owed(struct sdei_handler *handler, uint64_t most, uint64_t floor)
{
    uint64_t dropped = take_owed(handler, most, floor);

    if (dropped)
        sdei_account_add(SDEI_CALLS_DROPPED, (int64_t)dropped);
}

void
sdei_handler_drop_excess(struct sdei_handler *handler)
{
    if (atomic_load(&handler->excess))
        drop_owed(handler, atomic_exchange(&handler->excess, 0), SDEI_MAX_CALLS_PER_INCREMENT);
}

void
sdei_handler_drop_all(struct sdei_handler *handler)
{
    drop_owed(handler, UINT64_MAX, 0);
}

void
sdei_handler_owe(struct sdei_handler *handler, uint64_t calls)
{
    if (!calls)
        return;
    sdei_account_add(SDEI_CALLS_OWED, (int64_t)calls);
    atomic_fetch_add(&handler->owed, calls);
    sdei_handler_drop_excess(handler);
    handler->ops->on_owed(handler);
}

/* This sets `caller` and then checks the phase. A thread that stops the owner's set changes the
 * phase and then checks `caller`. So either we see the pause, or it sees that a call is under
 * way. */
bool
sdei_handler_claim_call(struct sdei_handler *handler, uint64_t phase)
{
    uint64_t self = sdei_thread_serial();

    if (sdei_is_busy() || !atomic_load(&handler->owed) || atomic_load(&handler->owner) != self ||
        atomic_exchange(&handler->caller, self) == self)
        return false;
    if (atomic_load(&handler->owner) == self && atomic_load(&handler->phase) == phase &&
        take_owed(handler, 1, 0))
        return true;
    atomic_compare_exchange_strong(&handler->caller, &self, 0);
    return false;
}

bool
sdei_handler_make_call(struct sdei_handler *handler, uint64_t phase, void *address)
{
    sdei_handler_note_call();

    bool is_made = handler->ops->call(atomic_load(&handler->client), phase, address);

    if (!is_made) {
        sdei_account_add(SDEI_CALLS_MADE, -1);
        sdei_handler_owe(handler, 1);
    }
    /* A swap, since the handler may have closed its threshold, which clears `caller`. */
    atomic_compare_exchange_strong(&handler->caller, &(uint64_t){sdei_thread_serial()}, 0);
    return is_made;
}

__attribute__((flatten)) uint64_t
sdei_handler_deliver_owed(struct sdei_handler *handler, uint64_t phase, uint64_t most,
                          void *address)
{
    uint64_t made = 0;

    while (made < most && sdei_handler_claim_call(handler, phase) &&
           sdei_handler_make_call(handler, phase, address))
        made++;
    return made;
}
