#include <sde.h>

static void
on_overflow(struct sde_watch *watch, uint64_t vector, uint64_t crossings, void *address, void *user)
{
    fprintf(stderr, "100 more misses, at lookup %d\n", *(int *)user);
}

int
main(void)
{
    struct sde_threshold threshold = {"Cache::misses", 100};
    struct sde_watch *watch = NULL;
    void *misses;
    int lookup;

    papi_sde_create_counter(papi_sde_init("Cache"), "misses", PAPI_SDE_DELTA, &misses);
    sde_watch_open(&watch, &threshold, 1, 0, on_overflow, &lookup);
    for (lookup = 1; lookup <= 1000; lookup++)
        papi_sde_inc_counter(misses, lookup % 4 == 0);
    sde_watch_close(watch);
}
