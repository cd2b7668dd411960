#include <papi.h>
#include <pthread.h>
#include <sde.h>

static int calls;

static void
on_overflow(int set, void *address, long long vector, void *context)
{
    calls++;
}

static void *
work(void *misses)
{
    papi_sde_inc_counter(misses, 300);
    return NULL;
}

int
main(void)
{
    int set = PAPI_NULL, code = 0;
    pthread_t worker;
    void *misses;

    papi_sde_create_counter(papi_sde_init("Cache"), "misses", PAPI_SDE_DELTA, &misses);
    PAPI_library_init(PAPI_VER_CURRENT);
    PAPI_create_eventset(&set);
    PAPI_event_name_to_code("sde:::Cache::misses", &code);
    PAPI_add_event(set, code);
    PAPI_overflow(set, code, 100, PAPI_OVERFLOW_HARDWARE, on_overflow);
    PAPI_start(set);
    pthread_create(&worker, NULL, work, misses);
    pthread_join(worker, NULL);
    printf("%d calls after the join\n", calls);
    sde_overflow_drain();
    printf("%d calls after the drain\n", calls);
}
