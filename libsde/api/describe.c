/* sde_lib.h and sde.h: descriptions, units, labels and aggregations. Setting one does nothing once
 * the library has shut down. */
#include "registry/library.h"
#include "registry/texts.h"

/* `event` is NULL unless there is a live one to describe. */
static struct sdei_status
find(papi_handle_t library, const char *name, struct sdei_event **event)
{
    struct sdei_event *found = NULL;
    struct sdei_status status =
        sdei_library_is_running(library) ? sdei_library_find(library, name, &found) : SDEI_OK;

    *event = status.code == SDE_OK ? found : NULL;
    return status;
}

int
papi_sde_describe_counter(papi_handle_t library, const char *name, const char *description)
{
    struct sdei_event *event;
    struct sdei_status status = find(library, name, &event);

    return sdei_report(__func__, name, event ? sdei_description_set(event, description) : status);
}

int
sde_set_unit(papi_handle_t library, const char *name, const char *unit)
{
    struct sdei_event *event;
    struct sdei_status status = find(library, name, &event);

    return sdei_report(__func__, name, event ? sdei_unit_set(event, unit) : status);
}

int
sde_set_label(papi_handle_t library, const char *name, int64_t value, const char *label)
{
    struct sdei_event *event;
    struct sdei_status status = find(library, name, &event);

    return sdei_report(__func__, name, event ? sdei_label_set(event, value, label) : status);
}

int
sde_set_aggregation(papi_handle_t library, const char *name, enum sde_aggregation aggregation)
{
    struct sdei_event *event;
    struct sdei_status status = find(library, name, &event);

    return sdei_report(__func__, name, event ? sdei_aggregation_set(event, aggregation) : status);
}
