#include <sde_lib.h>

int
main(void)
{
    void *misses;
    papi_sde_create_counter(papi_sde_init("Cache"), "misses", PAPI_SDE_DELTA, &misses);
    for (int i = 0; i < 1000; i++)
        papi_sde_inc_counter(misses, i % 4 == 0);
}
