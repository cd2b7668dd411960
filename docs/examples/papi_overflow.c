#include <papi.h>
#include <sde_lib.h>

static void
on_overflow(int set, void *address, long long vector, void *context)
{
    int index, one = 1, codes[8], count = 8;
    char name[PAPI_MAX_STR_LEN];

    PAPI_get_overflow_event_index(set, vector, &index, &one);
    PAPI_list_events(set, codes, &count);
    PAPI_event_code_to_name(codes[index], name);
    printf("event %d, %s\n", index, name);
}

int
main(void)
{
    int set = PAPI_NULL, code = 0;
    long long total = 0;
    void *misses;

    papi_sde_create_counter(papi_sde_init("Cache"), "misses", PAPI_SDE_DELTA, &misses);
    PAPI_library_init(PAPI_VER_CURRENT);
    PAPI_create_eventset(&set);
    PAPI_event_name_to_code("sde:::Cache::misses", &code);
    PAPI_add_event(set, code);
    PAPI_overflow(set, code, 100, PAPI_OVERFLOW_HARDWARE, on_overflow);
    PAPI_start(set);
    papi_sde_inc_counter(misses, 250);
    PAPI_accum(set, &total);
    printf("%lld misses\n", total);
}
