#include <sde.h>

int
main(void)
{
    const char *names[] = {"Cache::misses"};
    struct sde_reader *reader;
    struct sde_value misses;
    void *counter;

    papi_sde_create_counter(papi_sde_init("Cache"), "misses", PAPI_SDE_DELTA, &counter);
    if (sde_reader_open(&reader, names, 1, 0) != SDE_OK) {
        fprintf(stderr, "%s\n", sde_last_error());
        return 1;
    }
    for (int phase = 1; phase <= 2; phase++) {
        sde_counter_add(counter, 10 * phase);
        sde_reader_take(reader, &misses);
        printf("phase %d: %lld misses\n", phase, (long long)misses.integer);
    }
    sde_reader_close(reader);
}
