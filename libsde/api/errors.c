#include "api/errors.h"

#include <sde.h>
#include <string.h>

#include "base/memory.h"
#include "base/nearest.h"
#include "registry/catalog.h"
#include "registry/request.h"

enum {
    MESSAGE_SIZE = 1024,
};

const char *
sde_strerror(int code)
{
    switch (code) {
    case SDE_OK:
        return "no error";
    case SDE_EINVAL:
        return "invalid argument";
    case SDE_ENOMEM:
        return "out of memory";
    case SDE_ECMP:
        return "not supported";
    case SDE_ENOEVNT:
        return "no such event";
    default:
        return "unknown error";
    }
}

const char *
sde_last_error(void)
{
    const struct sdei_thread *self = sdei_thread_enrol();

    return self && self->last_error && self->last_error[0] ? self->last_error
                                                           : "no failure is on record";
}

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

static const char *
nearest_name(const char *wanted)
{
    struct sdei_nearest nearest = {.wanted = sdei_api_bare_name(wanted)};

    for (uint32_t id = 0; id < sdei_catalog_count(); id++)
        if (sdei_event_is_live(sdei_catalog_at(id)))
            sdei_nearest_offer(&nearest, sdei_catalog_at(id)->name);
    return nearest.name;
}

int
sdei_api_fail(const char *function, const char *name, struct sdei_status status)
{
    const char *nearest = name && status.code == SDE_ENOEVNT ? nearest_name(name) : NULL;
    struct sdei_thread *self = sdei_thread_enrol();

    if (self && !self->last_error)
        self->last_error = sdei_keep(MESSAGE_SIZE);
    if (self && self->last_error)
        snprintf(self->last_error, MESSAGE_SIZE, "%.400s: %s%s%.400s%s", name ? name : function,
                 status.cause, nearest ? "; did you mean " : "", nearest ? nearest : "",
                 nearest ? "?" : "");
    return sdei_report(function, name, status);
}
