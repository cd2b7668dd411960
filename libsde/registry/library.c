#include "registry/library.h"

#include <string.h>

#include "arena/arena.h"
#include "base/memory.h"
#include "base/table.h"
#include "registry/lock.h"

/* All three are protected by the registry lock. */
static struct sdei_table by_name;
static struct sdei_library *libraries;
static bool new_ones_are_disabled;

static bool
has_name(const void *library, const void *name)
{
    return !strcmp(((const struct sdei_library *)library)->name, name);
}

static struct sdei_library *
obtain_library(const char *name)
{
    size_t size = strlen(name) + 1;
    uint32_t hash = sdei_hash(name, size);
    struct sdei_library *library = sdei_table_find(&by_name, hash, has_name, name);

    if (library || !sdei_table_reserve(&by_name) ||
        !(library = sdei_alloc_forever(sizeof *library + size)))
        return library;
    memcpy(library->name, name, size);
    library->is_disabled = new_ones_are_disabled;
    library->next = libraries;
    SDEI_IN_ORDER();
    libraries = library;
    sdei_table_insert(&by_name, hash, library);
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
    sdei_arena_configure();
    sdei_registry_lock();
    *library = obtain_library(name);
    if (*library)
        atomic_store(&(*library)->is_running, true);
    sdei_registry_unlock();
    return *library ? SDEI_OK : SDEI_NO_MEMORY;
}

void
sdei_library_refresh_enabling(struct sdei_event *event)
{
    struct sdei_source *source = atomic_load(&event->source);
    bool is_enabled = sdei_event_is_live(event) && !event->library->is_disabled;

    /* Pairs with the loads of `is_enabled` on the slow paths that write to an event. A thread that
     * sees it set also sees the opened source. */
    atomic_store_explicit(&event->is_enabled, is_enabled, memory_order_release);
    if (source->kind->enable)
        source->kind->enable(event, source, is_enabled);
}

static void
refresh_library(void *library)
{
    SDEI_FOR_EACH_IN_LIBRARY(event, (struct sdei_library *)library)
        if (atomic_load(&event->source))
            sdei_library_refresh_enabling(event);
}

void
sdei_library_enable(struct sdei_library *library, bool is_enabled)
{
    sdei_registry_lock();
    if (!library)
        new_ones_are_disabled = !is_enabled;
    for (struct sdei_library *each = library ? library : libraries; each;
         each = library ? NULL : each->next) {
        sdei_registry_on_fork(refresh_library, each);
        each->is_disabled = !is_enabled;
        refresh_library(each);
    }
    sdei_registry_unlock();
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
sdei_library_find(const struct sdei_library *library, const char *name, struct sdei_event **event)
{
    struct sdei_full_name full_name;
    struct sdei_status status = sdei_library_qualify(library, name, &full_name);

    *event = NULL;
    if (status.code != SDE_OK)
        return status;
    sdei_registry_lock();
    *event = sdei_catalog_find(full_name.text, full_name.length);
    sdei_registry_unlock();
    return *event && sdei_event_is_live(*event) ? SDEI_OK : SDEI_NOT_REGISTERED;
}

/* Moves the event to the library's list. A fork's child may run this again after a lost thread had
 * begun it, so each step is safe to repeat. */
void
sdei_library_add_event(struct sdei_library *library, struct sdei_event *event)
{
    if (event->library == library)
        return;
    /* An event can change libraries: "c" of library "A::b" and "b::c" of "A" have one name. */
    if (event->library) {
        _Atomic(struct sdei_event *) *link = &event->library->events;

        while (atomic_load(link) && atomic_load(link) != event)
            link = &atomic_load(link)->next_in_library;
        if (atomic_load(link))
            atomic_store(link, atomic_load(&event->next_in_library));
    }
    if (SDEI_LOAD(&library->events) != event) {
        SDEI_STORE(&event->next_in_library, SDEI_LOAD(&library->events));
        /* Pairs with the load of whoever walks the list without the lock. */
        atomic_store_explicit(&library->events, event, memory_order_release);
    }
    SDEI_IN_ORDER();
    event->library = library;
}
