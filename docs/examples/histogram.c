#include <sde.h>

int
main(void)
{
    const char *names[] = {"Db::latency:P50", "Db::latency:P99"};
    papi_handle_t library = papi_sde_init("Db");
    struct sde_histogram *latency;
    struct sde_reader *reader;
    struct sde_value values[2];

    sde_histogram_create(library, "latency", &latency);
    sde_set_unit(library, "latency", "us");
    for (int microseconds = 1; microseconds <= 10000; microseconds++)
        sde_histogram_record(latency, microseconds);
    if (sde_reader_open(&reader, names, 2, 0) != SDE_OK)
        return 1;
    sde_reader_read(reader, values);
    printf("median %.0f us, 99th percentile %.0f us\n", values[0].real, values[1].real);
    sde_reader_close(reader);
}
