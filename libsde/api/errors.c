#include "api/errors.h"

#include <stdio.h>

#include "api/names.h"
#include "base/memory.h"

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
    const struct sdei_thread *self = sdei_thread_self();

    return self && self->last_error && self->last_error[0] ? self->last_error
                                                           : "no failure is on record";
}

int
sdei_api_fail(const char *function, const char *name, struct sdei_status status)
{
    const char *nearest = name && status.code == SDE_ENOEVNT ? sdei_api_nearest_name(name) : NULL;
    struct sdei_thread *self = sdei_thread_self();

    if (self && !self->last_error)
        self->last_error = sdei_alloc_forever(MESSAGE_SIZE);
    if (self && self->last_error)
        snprintf(self->last_error, MESSAGE_SIZE, "%.400s: %s%s%.400s%s", name ? name : function,
                 status.cause, nearest ? "; did you mean " : "", nearest ? nearest : "",
                 nearest ? "?" : "");
    return sdei_report(function, name, status);
}
