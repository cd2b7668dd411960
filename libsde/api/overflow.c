/* sde.h: help for PAPI's overflow handlers. */
#include <sde.h>

#include "papi/delivery.h"

int64_t
sde_overflow_drain(void)
{
    return (int64_t)sdei_delivery_drain();
}

void *
sde_overflow_address(void)
{
    return sdei_delivery_address();
}
