#include <papi.h>
#include <sde_lib.h>

int
main(void)
{
    int set = PAPI_NULL;
    long long value = 0;
    void *misses;

    papi_sde_create_counter(papi_sde_init("Cache"), "misses", PAPI_SDE_DELTA, &misses);
    PAPI_library_init(PAPI_VER_CURRENT);
    PAPI_create_eventset(&set);
    if (PAPI_add_named_event(set, "sde:::Cache::mises") != PAPI_OK)
        return 1; /* only with SDE_STRICT=1 */
    PAPI_start(set);
    papi_sde_inc_counter(misses, 1000);
    PAPI_stop(set, &value);
    printf("%lld misses\n", value);
}
