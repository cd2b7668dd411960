#include "registry/request.h"

#include <string.h>

#include "base/lock.h"
#include "registry/catalog.h"

#define NO_SUCH_EVENT(cause) ((struct sdei_status){SDE_ENOEVNT, cause})

static struct sdei_status
resolve(const char *name, size_t length, bool may_wait, struct sdei_event **event)
{
    if (may_wait)
        return sdei_catalog_intern(name, length, event);
    *event = sdei_catalog_find(name, length);
    if (!*event || atomic_load(&(*event)->state) == SDEI_PLACEHOLDER)
        return NO_SUCH_EVENT("no library has registered this event");
    return SDEI_OK;
}

struct sdei_status
sdei_request(const char *name, bool may_wait, struct sdei_event **event)
{
    struct sdei_full_name full_name;
    struct sdei_status status =
        name ? sdei_full_name_join(&full_name, name, "", "") : SDEI_INVALID("the name is NULL");

    if (status.code != SDE_OK)
        return status;
    if (!strstr(full_name.text, "::"))
        return NO_SUCH_EVENT("names have the form Library::event");
    sdei_lock(SDEI_LOCK_REGISTRY);
    status = resolve(full_name.text, full_name.length, may_wait, event);
    sdei_unlock(SDEI_LOCK_REGISTRY);
    return status;
}
