/* sde.h: what it adds for producers. */
#include <sde.h>

#include "api/register.h"
#include "kinds/counter.h"
#include "kinds/histogram.h"

#ifdef SDEI_HAS_SINGLE_ADD
/* thread/shards.c exports its directory as sde_inline_v1_table. */
_Static_assert(offsetof(struct sdei_event, counter_slot) == 0 &&
                   offsetof(struct sdei_directory, shards) == sizeof(void *) &&
                   offsetof(struct sdei_cell, value) ==
                       offsetof(struct sde_inline_v1_cell, value) &&
                   offsetof(struct sdei_cell, limit) == offsetof(struct sde_inline_v1_cell, limit),
               "programs are compiled against this layout");
#else
/* The inline add must not meet the portable one on a cell, so it finds none. */
static void *const empty_table[1];
__thread void *const *sde_inline_v1_table = empty_table;
#endif

void
sde_inline_v1_reached_limit(void *counter, int64_t amount, struct sde_inline_v1_cell *cell)
{
    sdei_counter_reached_limit(counter, amount, __builtin_return_address(0),
                               (struct sdei_cell *)cell);
}

int
sde_set_unit(papi_handle_t library, const char *name, const char *unit)
{
    struct sdei_event *event;

    if (!sdei_library_is_running(library))
        return SDE_OK;

    struct sdei_status status = sdei_library_find(library, name, &event);

    return sdei_report(__func__, name, event ? sdei_define_text(&event->unit, unit) : status);
}

int
sde_set_label(papi_handle_t library, const char *name, int64_t value, const char *label)
{
    struct sdei_event *event;

    if (!sdei_library_is_running(library))
        return SDE_OK;

    struct sdei_status status = sdei_library_find(library, name, &event);

    return sdei_report(__func__, name, event ? sdei_define_label(event, value, label) : status);
}

int
sde_histogram_create(papi_handle_t library, const char *name, struct sde_histogram **histogram)
{
    void *handle = NULL;
    int result = sdei_api_register(__func__, library, name, &sdei_histogram_definition, &handle);

    if (histogram && result == SDE_OK)
        *histogram = handle;
    return result;
}

int
sde_histogram_record(struct sde_histogram *histogram, int64_t value)
{
    return histogram ? sdei_histogram_record((struct sdei_event *)histogram, value) : SDE_OK;
}
