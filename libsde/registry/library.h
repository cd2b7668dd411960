/* Libraries: the owners of events. Like events, they are never freed. */
#pragma once

#include "registry/catalog.h"

#define SDEI_NOT_REGISTERED SDEI_INVALID("no such event is registered")

/* Written under the registry lock. Any thread may read the name and the atomic fields with no lock.
 * The other fields are read only under it. */
struct sdei_library {
    struct sdei_library *next;
    _Atomic(struct sdei_event *) events; /* includes the removed ones */
    _Atomic bool is_running;             /* between init and shutdown */
    bool is_disabled;
    char name[];
};

#define SDEI_FOR_EACH_IN_LIBRARY(event, library)                                                   \
    for (struct sdei_event * (event) = atomic_load(&(library)->events); (event);                   \
         (event) = atomic_load(&(event)->next_in_library))

/* Finds or creates the library of that name, and marks it as running. */
struct sdei_status sdei_library_open(const char *name, struct sdei_library **library);

/* A NULL library means every library, including those that are created later. */
void sdei_library_enable(struct sdei_library *library, bool is_enabled);

static inline bool
sdei_library_is_running(const struct sdei_library *library)
{
    return library && atomic_load(&library->is_running);
}

/* Makes "Library::event". A NULL or overlong name is SDE_EINVAL. */
struct sdei_status sdei_library_qualify(const struct sdei_library *library, const char *name,
                                        struct sdei_full_name *full_name);

/* Sets `event` to the library's event of that name, whatever its state, or to NULL if there is
 * none. The result is SDE_EINVAL unless the event is live. */
struct sdei_status sdei_library_find(const struct sdei_library *library, const char *name,
                                     struct sdei_event **event);

/* The caller of these two holds the registry lock. The second enables an event if it is live and
 * its library is enabled, and disables it otherwise. */
void sdei_library_add_event(struct sdei_library *library, struct sdei_event *event);
void sdei_library_refresh_enabling(struct sdei_event *event);
