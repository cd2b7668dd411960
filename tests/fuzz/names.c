/* Names and their suffixes: whatever opens must read as the event that it names. */
#include <sde.h>

#include "fuzz.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void *counter;
    char *name = strndup((const char *)data, size);
    struct sde_reader *reader;
    struct sde_value value;

    if (!counter) {
        papi_sde_create_counter(papi_sde_init("L"), "c", PAPI_SDE_INSTANT, &counter);
        papi_sde_create_recorder(papi_sde_init("L"), "r", sizeof(int), papi_sde_compare_int, NULL);
        papi_sde_inc_counter(counter, 7);
    }
    if (sde_reader_open(&reader, (const char **)&name, 1, 0) == SDE_OK) {
        sde_reader_read(reader, &value);
        INVARIANT(value.type == SDE_TYPE_INTEGER &&
                  (value.integer % 7 == 0 || strstr(name, "libsde::")));
        INVARIANT((value.integer != 0) == (strstr(name, "L::c") != NULL) ||
                  strstr(name, "libsde::"));
        sde_reader_close(reader);
    } else {
        INVARIANT(strlen(sde_last_error()) > 0);
    }
    sde_event_next(NULL, size < 32 ? name : NULL);
    free(name);
    return 0;
}
