#include "registry/remove.h"

#include "kinds/group.h"
#include "registry/listener.h"
#include "registry/lock.h"

/* The caller of the functions up to sdei_retire_family() holds the registry lock. */
static bool
is_being_read(const struct sdei_event *event)
{
    for (const struct sdei_event *each = event; each; each = sdei_event_next_in_family(event, each))
        if (atomic_load(&each->readers) > 0 || sdei_groups_are_read(each))
            return true;
    return false;
}

static void
release_if_unread(struct sdei_event *event)
{
    struct sdei_source *source = atomic_load(&event->source);

    if (source && !sdei_event_is_live(event) && source->kind->release && !is_being_read(event))
        source->kind->release(event, source);
}

static void
freeze(struct sdei_event *event)
{
    struct sdei_source *source = atomic_load(&event->source);

    if (sdei_event_is_live(event) && source->kind->freeze && is_being_read(event))
        source->kind->freeze(event, source);
}

/* It may be run again, on an event that is removed or half removed. */
static void
retire(struct sdei_event *event)
{
    struct sdei_source *source = atomic_load(&event->source);

    atomic_store(&event->was_unloaded, false);
    if (!source || !event->library) /* it has never been live */
        return;
    if (sdei_event_is_live(event))
        event->removed_by = (uint32_t)sdei_thread_serial();
    atomic_store(&event->state, SDEI_REMOVED);
    sdei_library_refresh_enabling(event);
    sdei_groups_forget_member(event);
    if (source->kind->close)
        source->kind->close(event, source);
    release_if_unread(event);
}

void
sdei_retire_family(void *subject)
{
    struct sdei_event *event = subject;

    freeze(event);
    for (struct sdei_event *each = event; each; each = sdei_event_next_in_family(event, each))
        retire(each);
    release_if_unread(event); /* its modifiers may have kept it, through their groups */
}

void
sdei_finish_removal(struct sdei_event *event, bool must_wait)
{
    for (struct sdei_source *each = atomic_load(&event->sources); each; each = each->next) {
        if (each->kind->finish)
            each->kind->finish(event, each);
        if (each->kind->gate && (must_wait || !sdei_gate_own_pass(each->kind->gate(each))))
            sdei_gate_wait(each->kind->gate(each));
    }
}

/* Returns whether the event was live. Even if not, its callback may still be running. */
static bool
remove_with_modifiers(struct sdei_event *event, bool is_unloading)
{
    struct sdei_event *each;

    for (each = event; each; each = sdei_event_next_in_family(event, each))
        if (sdei_event_is_live(each))
            sdei_listeners_notify(each, SDEI_REMOVING);
    sdei_registry_lock();

    bool was_live = sdei_event_is_live(event);

    if (was_live) {
        sdei_registry_on_fork(sdei_retire_family, event);
        sdei_retire_family(event);
        for (each = event; each && is_unloading; each = sdei_event_next_in_family(event, each))
            atomic_store(&each->was_unloaded, true);
    }
    sdei_registry_unlock();
    sdei_finish_removal(event, was_live);
    return was_live;
}

struct sdei_status
sdei_unregister(struct sdei_library *library, const char *name)
{
    struct sdei_event *event;
    struct sdei_status status = sdei_library_look_up(library, name, &event);

    if (event && remove_with_modifiers(event, false))
        return SDEI_OK;
    if (!sdei_library_is_running(library))
        return SDEI_OK; /* a stale handle, but the shutdown may still have been waiting */
    return event ? SDEI_NOT_REGISTERED : status;
}

static void
for_each_event(const struct sdei_library *library, void (*visit)(struct sdei_event *))
{
    for (struct sdei_event *event = atomic_load(&library->events); event;
         event = atomic_load(&event->next_in_library))
        visit(event);
}

static void
warn_of_shutdown(struct sdei_event *event)
{
    if (sdei_event_is_live(event))
        sdei_listeners_notify(event, SDEI_SHUTTING_DOWN);
}

static void
retire_library(void *subject)
{
    struct sdei_library *library = subject;

    atomic_store(&library->is_running, false);
    for_each_event(library, freeze); /* all first, while groups still have their members */
    for_each_event(library, retire);
}

void
sdei_shut_down(struct sdei_library *library)
{
    for_each_event(library, warn_of_shutdown);
    sdei_registry_lock();

    bool was_running = sdei_library_is_running(library);

    sdei_registry_on_fork(retire_library, library);
    retire_library(library);
    sdei_registry_unlock();
    for (struct sdei_event *event = atomic_load(&library->events); event;
         event = atomic_load(&event->next_in_library))
        sdei_finish_removal(event, was_running);
}

void
sdei_remove_all_within(struct sdei_range range)
{
    for (uint32_t id = 0; id < sdei_catalog_count(); id++) {
        struct sdei_event *event = sdei_catalog_at(id);

        sdei_registry_lock();

        const struct sdei_source *source = atomic_load(&event->source);
        bool is_within =
            source && source->kind->points_into && source->kind->points_into(source, range);

        sdei_registry_unlock();
        if (is_within)
            remove_with_modifiers(event, true);
    }
}

void
sdei_event_add_reader(struct sdei_event *event)
{
    atomic_fetch_add(&event->readers, 1);

    const struct sdei_source *source = atomic_load(&event->source);

    /* A member that is joining a group may have found no reader, and so noted no starting point.
     * Once it has joined, this reader finds it and notes its own. */
    if (!source || source->kind == &sdei_group_kind) {
        sdei_registry_lock();
        sdei_registry_unlock();
    }
}

static void
release_if_removed(struct sdei_event *event)
{
    if (!event || atomic_load(&event->state) != SDEI_REMOVED ||
        !atomic_load(&event->source)->kind->release)
        return;
    sdei_registry_lock();
    release_if_unread(event);
    sdei_registry_unlock();
}

void
sdei_event_drop_reader(struct sdei_event *event)
{
    if (atomic_fetch_sub(&event->readers, 1) == 1) {
        release_if_removed(event);
        release_if_removed(atomic_load(&event->parent));
    }
}
