/* Libraries: the owners of events. Like events, they are never freed. */
#pragma once

#include "registry/catalog.h"

#define SDEI_NOT_REGISTERED SDEI_INVALID("no such event is registered")

/* Written under the registry lock. */
struct sdei_library {
    struct sdei_library *next;
    _Atomic(struct sdei_event *) events; /* removed ones too; may be walked without the lock */
    _Atomic bool is_running;             /* between init and shutdown */
    bool is_disabled;
    char name[];
};

#define SDEI_FOR_EACH_IN_LIBRARY(event, library)                                                   \
    for (struct sdei_event * (event) = atomic_load(&(library)->events); (event);                   \
         (event) = atomic_load(&(event)->next_in_library))

struct sdei_status sdei_library_open(const char *name, struct sdei_library **library);

/* NULL means every library, later ones included. */
void sdei_library_enable(struct sdei_library *library, bool is_enabled);

static inline bool
sdei_library_is_running(const struct sdei_library *library)
{
    return library && atomic_load(&library->is_running);
}

/* Makes "Library::event". A NULL or overlong name is SDE_EINVAL. */
struct sdei_status sdei_library_qualify(const struct sdei_library *library, const char *name,
                                        struct sdei_full_name *full_name);

/* Finds the library's event of that name, or NULL. The result is SDE_EINVAL unless it is live. */
struct sdei_status sdei_library_find(const struct sdei_library *library, const char *name,
                                     struct sdei_event **event);

/* The caller of these two holds the registry lock. */
void sdei_library_add_event(struct sdei_library *library, struct sdei_event *event);
void sdei_library_refresh_enabling(struct sdei_event *event);
