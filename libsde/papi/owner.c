#include "papi/owner.h"

#include <stdatomic.h>

#include "base/memory.h"

SDEI_TLS struct sdei_owner *sdei_owner;
static struct sdei_pool unused;
static _Atomic uint64_t owner_count; /* each owner adds itself; any thread reads it */

bool
sdei_owner_begin(void)
{
    if (sdei_owner)
        return true;

    struct sdei_owner *owner = (struct sdei_owner *)sdei_pool_take(&unused);

    if (!owner && !(owner = sdei_alloc_forever(sizeof *owner)))
        return false;
    owner->start = (struct sdei_start){0};
    owner->call_site = NULL;
    owner->innermost_run = NULL;
    owner->is_arming_scratch = false;
    atomic_fetch_add(&owner_count, 1);
    atomic_signal_fence(memory_order_seq_cst);
    sdei_owner = owner;
    return true;
}

void
sdei_owner_end(void)
{
    struct sdei_owner *owner = sdei_owner;

    sdei_owner = NULL;
    atomic_signal_fence(memory_order_seq_cst); /* a signal for a closed arm may still arrive */
    sdei_pool_put(&unused, &owner->link);
}

uint64_t
sdei_owner_count(void)
{
    return atomic_load(&owner_count);
}
