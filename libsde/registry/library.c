#include "registry/library.h"

#include <string.h>

#include "base/lock.h"
#include "base/memory.h"
#include "registry/names.h"

/* All guarded by the registry lock. */
static struct sdei_names by_name = {.name_offset = offsetof(struct sdei_library, name)};
static struct sdei_library *libraries;
static bool new_ones_are_disabled;

static struct sdei_library *
create_library(struct sdei_name name)
{
    struct sdei_library *library =
        sdei_names_reserve(&by_name) ? sdei_keep(sizeof *library + name.length + 1) : NULL;

    if (!library)
        return NULL;
    memcpy(library->name, name.text, name.length);
    library->is_disabled = new_ones_are_disabled;
    library->next = libraries;
    libraries = library;
    sdei_names_insert(&by_name, name, library);
    return library;
}

struct sdei_status
sdei_library_open(const char *name, struct sdei_library **library)
{
    struct sdei_full_name prefix;
    struct sdei_status status =
        name ? sdei_full_name_join(&prefix, name, "::", "") : SDEI_INVALID("the name is NULL");

    *library = NULL;
    if (status.code != SDE_OK)
        return status;

    struct sdei_name key = sdei_name_of(name, strlen(name));

    sdei_lock(SDEI_LOCK_REGISTRY);
    *library = sdei_names_find(&by_name, key);
    if (!*library)
        *library = create_library(key);
    if (*library)
        atomic_store(&(*library)->is_running, true);
    sdei_unlock(SDEI_LOCK_REGISTRY);
    return *library ? SDEI_OK : SDEI_NO_MEMORY;
}

void
sdei_library_refresh_enabling(struct sdei_event *event)
{
    struct sdei_source *source = atomic_load(&event->source);
    bool is_enabled = sdei_event_is_live(event) && !event->library->is_disabled;

    /* Pairs with the loads on the producers' slow paths: they then see the source. */
    atomic_store_explicit(&event->is_enabled, is_enabled, memory_order_release);
    if (source->kind->enable)
        source->kind->enable(event, source, is_enabled);
}

void
sdei_library_enable(struct sdei_library *library, bool is_enabled)
{
    sdei_lock(SDEI_LOCK_REGISTRY);
    if (!library)
        new_ones_are_disabled = !is_enabled;
    for (struct sdei_library *each = library ? library : libraries; each;
         each = library ? NULL : each->next) {
        each->is_disabled = !is_enabled;
        for (struct sdei_event *event = atomic_load(&each->events); event;
             event = atomic_load(&event->next_in_library))
            sdei_library_refresh_enabling(event);
    }
    sdei_unlock(SDEI_LOCK_REGISTRY);
}

struct sdei_status
sdei_library_qualify(const struct sdei_library *library, const char *name,
                     struct sdei_full_name *full_name)
{
    if (!name)
        return SDEI_INVALID("the name is NULL");
    return sdei_full_name_join(full_name, library->name, "::", name);
}

struct sdei_status
sdei_library_look_up(const struct sdei_library *library, const char *name,
                     struct sdei_event **event)
{
    struct sdei_full_name full_name;
    struct sdei_status status = sdei_library_qualify(library, name, &full_name);

    *event = NULL;
    if (status.code != SDE_OK)
        return status;
    sdei_lock(SDEI_LOCK_REGISTRY);
    *event = sdei_catalog_find(full_name.text, full_name.length);
    sdei_unlock(SDEI_LOCK_REGISTRY);
    return *event && sdei_event_is_live(*event) ? SDEI_OK : SDEI_NOT_REGISTERED;
}

struct sdei_status
sdei_library_find(const struct sdei_library *library, const char *name, struct sdei_event **event)
{
    struct sdei_status status = sdei_library_look_up(library, name, event);

    if (status.code != SDE_OK)
        *event = NULL;
    return status;
}

void
sdei_library_adopt(struct sdei_library *library, struct sdei_event *event)
{
    if (event->library == library)
        return;
    if (event->library) { /* "A::b" with "c" and "A" with "b::c" make the same name */
        _Atomic(struct sdei_event *) *link = &event->library->events;

        while (atomic_load(link) != event)
            link = &atomic_load(link)->next_in_library;
        atomic_store(link, atomic_load(&event->next_in_library));
    }
    event->library = library;
    SDEI_STORE(&event->next_in_library, SDEI_LOAD(&library->events));
    /* Pairs with the load of whoever walks the list without the lock. */
    atomic_store_explicit(&library->events, event, memory_order_release);
}
