#include "events.h"

#include <pthread.h>

struct wordfreq_events wordfreq_events;

static struct sde_region *
create_region(papi_handle_t library, const char *name, const char *description)
{
    struct sde_region *region;

    sde_region_create(library, name, &region);
    papi_sde_describe_counter(library, name, description);
    return region;
}

/* A tool's table has no slots for these. It may also belong to a libsde that is private to the
 * tool, so we take a library handle of our own. */
static void
register_directly(void)
{
    papi_handle_t library = papi_sde_init("WordFreq");

    wordfreq_events.add_text = create_region(library, "add_text", "The whole of adding a text.");
    wordfreq_events.scan = create_region(library, "scan", "One thread counting its part.");
    wordfreq_events.grow = create_region(library, "grow", "Doubling a table's buckets.");
    wordfreq_events.merge = create_region(library, "merge", "Taking in another thread's table.");

    sde_family_create(library, "words_by_length", "bytes", &wordfreq_events.words_by_length);
    papi_sde_describe_counter(library, "words_by_length", "Words read, added as each scan ends.");
}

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

    sde->add_counter_to_group(library, "words", "probes", PAPI_SDE_SUM);
    sde->add_counter_to_group(library, "collisions", "probes", PAPI_SDE_SUM);
    sde->describe_counter(library, "probes", "A probe for each word, plus the collisions.");

    sde->create_recorder(library, "word_length", sizeof(long long), papi_sde_compare_long_long,
                         &wordfreq_events.word_length);
    sde->describe_counter(library, "word_length", "Length in bytes of each word new to a table.");
    sde->create_counting_set(library, "initials", &wordfreq_events.initials);
    sde->describe_counter(library, "initials", "First byte of each word new to a table.");
    register_directly();
    return library;
}

/* For listing tools. We never call it ourselves: every instrumented library has this name. */
papi_handle_t
papi_sde_hook_list_events(papi_sde_fptr_struct_t *sde)
{
    return register_through(sde);
}

static void
register_with_libsde(void)
{
    papi_sde_fptr_struct_t sde;

    POPULATE_SDE_FPTR_STRUCT(sde);
    register_through(&sde);
}

void
wordfreq_register_events(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, register_with_libsde);
}
