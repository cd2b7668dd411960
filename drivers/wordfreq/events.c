#include "events.h"

#include <pthread.h>

struct wordfreq_events wordfreq_events;

static papi_handle_t
register_through(const papi_sde_fptr_struct_t *sde)
{
    papi_handle_t library = sde->init("WordFreq");

    sde->create_counter(library, "words", PAPI_SDE_DELTA, &wordfreq_events.words);
    sde->describe_counter(library, "words", "Words read from the text.");
    sde->create_counter(library, "collisions", PAPI_SDE_DELTA, &wordfreq_events.collisions);
    sde->describe_counter(library, "collisions", "Probes that met another word's bucket.");
    sde->create_counter(library, "resizes", PAPI_SDE_DELTA, &wordfreq_events.resizes);
    sde->describe_counter(library, "resizes", "Times that a table doubled its buckets.");
    return library;
}

static void
register_with_libsde(void)
{
    register_through(&(papi_sde_fptr_struct_t){.init = papi_sde_init,
                                               .create_counter = papi_sde_create_counter,
                                               .describe_counter = papi_sde_describe_counter});
}

void
wordfreq_register_events(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, register_with_libsde);
}
