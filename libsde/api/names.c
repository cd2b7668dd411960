#include "api/names.h"

#include <fnmatch.h>
#include <string.h>

#include "base/nearest.h"
#include "registry/catalog.h"
#include "registry/request.h"

const char *
sdei_api_bare_name(const char *name)
{
    static const char prefix[] = "sde:::";

    return name && !strncmp(name, prefix, strlen(prefix)) ? name + strlen(prefix) : name;
}

struct sdei_status
sdei_api_request(const char *name, unsigned flags, struct sdei_event **event)
{
    return sdei_request(sdei_api_bare_name(name), flags & SDE_WAIT, event);
}

const char *
sdei_api_nearest_name(const char *wanted)
{
    struct sdei_nearest nearest = {.wanted = sdei_api_bare_name(wanted)};

    for (uint32_t id = 0; id < sdei_catalog_count(); id++)
        if (sdei_event_is_live(sdei_catalog_at(id)))
            sdei_nearest_offer(&nearest, sdei_catalog_at(id)->name);
    return nearest.name;
}

bool
sdei_api_matches(const char *glob, const char *name)
{
    return !glob || !strcmp(glob, name) || fnmatch(glob, name, 0) == 0;
}
