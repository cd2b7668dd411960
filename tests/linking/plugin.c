/* An instrumented library that registers from its constructor, and never cleans up. */
#include <sde_lib.h>

static void *counter;
static long long variable;

static long long
read_variable(void *unused)
{
    (void)unused;
    return variable;
}

__attribute__((constructor)) static void
register_events(void)
{
    papi_handle_t library = papi_sde_init("P");

    papi_sde_create_counter(library, "counter", PAPI_SDE_DELTA, &counter);
    papi_sde_inc_counter(counter, 1000);
    papi_sde_register_counter(library, "variable", PAPI_SDE_DELTA, PAPI_SDE_long_long, &variable);
    papi_sde_register_counter_cb(library, "callback", PAPI_SDE_DELTA, PAPI_SDE_long_long,
                                 read_variable, NULL);
}

void
plugin_work(int times)
{
    for (; times > 0; times--, variable++)
        papi_sde_inc_counter(counter, 1);
}
