/* The functions of tool.h that name and enumerate events. */
#include "base/settings.h"
#include "papi/caller.h"
#include "papi/tool.h"
#include "registry/catalog.h"
#include "registry/request.h"

int
sde_ti_name_to_code(const char *name, uint32_t *id)
{
    struct sdei_event *event = NULL;

    sdei_libpapi_bind(__builtin_return_address(0));

    struct sdei_status status = id ? sdei_request(name, !sdei_setting_is_on("SDE_STRICT"), &event)
                                   : SDEI_INVALID("there is nowhere to put the code");

    if (status.code != SDE_OK)
        return sdei_report("PAPI_event_name_to_code", name, status);
    *id = event->id;
    return SDE_OK;
}

/* Unloaded events stay listed, since papi_native_avail unloads a library before it enumerates. */
static bool
is_listed(const struct sdei_event *event)
{
    return sdei_event_is_live(event) || atomic_load(&event->was_unloaded);
}

/* libpapi's enumeration assumes that id 0 exists, and fails unless the last id has a name. So id 0
 * is one of libsde's own events, which are never removed, and the count ends at the last listed
 * event. */
int
sde_ti_get_num_reg_events(void)
{
    uint32_t count = sdei_catalog_count();

    sdei_libpapi_bind(__builtin_return_address(0));
    while (count > 0 && !is_listed(sdei_catalog_at(count - 1)))
        count--;
    return (int)count;
}

/* Enumeration skips what is not listed, but a set that holds such an event can still name it. */
char *
sde_ti_get_event_name(int id)
{
    struct sdei_event *event = sdei_catalog_get((uint32_t)id);

    if (!event || (!is_listed(event) && SDEI_PAPI_CALLER() == SDEI_PAPI_ENUMERATE))
        return NULL;
    return event->name;
}

char *
sde_ti_get_event_description(int id)
{
    struct sdei_event *event = sdei_catalog_get((uint32_t)id);

    if (!event)
        return NULL;

    const char *description = atomic_load(&event->description);

    return description ? (char *)description : event->name;
}
