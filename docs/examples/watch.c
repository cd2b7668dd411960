#include <sde.h>

static void
report(struct sde_watch *watch, uint64_t vector, uint64_t crossings, void *address, void *user)
{
    size_t index;

    sde_watch_indices(watch, vector, &index, 1);
    printf("%s at step %d\n", sde_watch_name(watch, index), *(int *)user);
}

int
main(void)
{
    struct sde_threshold threshold = {"Cache::misses", 1000};
    struct sde_watch *watch = NULL;
    void *counter;
    int step;

    papi_sde_create_counter(papi_sde_init("Cache"), "misses", PAPI_SDE_DELTA, &counter);
    sde_watch_open(&watch, &threshold, 1, 0, report, &step);
    for (step = 1; step <= 2500; step++)
        sde_counter_add(counter, 1);
    sde_watch_close(watch);
}
