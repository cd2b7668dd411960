#include "api/errors.h"

#include <pthread.h>
#include <sde.h>
#include <string.h>

#include "base/memory.h"
#include "base/nearest.h"
#include "registry/catalog.h"
#include "registry/request.h"

enum {
    MESSAGE_SIZE = 1024,
};

/* Each thread's message. A key, since thread-local storage is too scarce for a buffer. */
static pthread_key_t message_key;
static pthread_once_t message_key_once = PTHREAD_ONCE_INIT;

static void
create_message_key(void)
{
    pthread_key_create(&message_key, sdei_free);
}

static char *
own_message(void)
{
    pthread_once(&message_key_once, create_message_key);
    return pthread_getspecific(message_key);
}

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
    const char *message = own_message();

    return message ? message : "no failure is on record";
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
    char *message = own_message();

    if (!message && (message = sdei_alloc(MESSAGE_SIZE)) &&
        pthread_setspecific(message_key, message) != 0) {
        sdei_free(message);
        message = NULL;
    }
    if (message)
        snprintf(message, MESSAGE_SIZE, "%.400s: %s%s%.400s%s", name ? name : function,
                 status.cause, nearest ? "; did you mean " : "", nearest ? nearest : "",
                 nearest ? "?" : "");
    return sdei_report(function, name, status);
}
