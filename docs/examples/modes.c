#include <sde.h>

int
main(void)
{
    const char *names[] = {"Queue::pushes", "Queue::depth"};
    papi_handle_t library = papi_sde_init("Queue");
    long long pushes = 10, depth = 10;
    struct sde_reader *reader;
    struct sde_value values[2];

    papi_sde_register_counter(library, "pushes", PAPI_SDE_DELTA, PAPI_SDE_long_long, &pushes);
    papi_sde_register_counter(library, "depth", PAPI_SDE_INSTANT, PAPI_SDE_long_long, &depth);
    if (sde_reader_open(&reader, names, 2, 0) != SDE_OK)
        return 1;
    pushes = depth = 13;
    sde_reader_read(reader, values);
    printf("pushes %d, depth %d\n", (int)values[0].integer, (int)values[1].integer);
    sde_reader_close(reader);
    papi_sde_shutdown(library); /* before the variables go */
}
