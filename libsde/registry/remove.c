#include "registry/remove.h"

#include "kinds/group.h"
#include "kinds/metric.h"
#include "registry/listener.h"
#include "registry/lock.h"

/* From here down to sdei_retire_with_modifiers(), the caller holds the registry lock. */
static bool
is_being_read(const struct sdei_event *event)
{
    SDEI_FOR_EACH_WITH_MODIFIERS(const struct sdei_event, each, event)
        if (atomic_load(&each->readers) > 0 || sdei_groups_are_read(each))
            return true;
    return false;
}

static void
release_if_unread(struct sdei_event *event)
{
    struct sdei_source *source = atomic_load(&event->source);

    if (source && !sdei_event_is_live(event) && source->kind->release && !is_being_read(event))
        source->kind->release(source);
}

/* Keeps the last value of an event that is about to be removed, for whoever is reading it, in this
 * process or from outside. A program may have freed its variable already, which does no harm until
 * somebody reads it. So one that nobody has asked for is not read. */
static void
freeze(struct sdei_event *event)
{
    struct sdei_source *source = atomic_load(&event->source);

    if (sdei_event_is_live(event) && source->kind->keep &&
        (!source->kind->guard || sdei_sharing_has_begun() || is_being_read(event)))
        source->kind->keep(source, true);
    if (sdei_event_is_live(event) && source->kind->freeze && is_being_read(event))
        source->kind->freeze(event, source);
    if (sdei_event_is_live(event))
        sdei_groups_note_departures(event);
}

/* Marks one event as removed, takes it out of its groups and closes its source. It is safe to
 * repeat on an event that is removed or half removed, as a fork's child may do. */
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
    sdei_metric_change_state(sdei_metric_of(source), 0, SDEI_METRIC_LIVE | SDEI_METRIC_CHANGING);
    sdei_library_refresh_enabling(event);
    sdei_groups_forget_member(event);
    if (source->kind->close)
        source->kind->close(source);
    release_if_unread(event);
}

void
sdei_retire_with_modifiers(void *subject)
{
    struct sdei_event *event = subject;

    freeze(event);
    FOR_EACH_OWNED(link, event)
        freeze(link->member);
    SDEI_FOR_EACH_WITH_MODIFIERS(struct sdei_event, each, event)
        retire(each);
    FOR_EACH_OWNED(link, event)
        retire(link->member);
    /* Try again: a modifier that was in a group with a reader may have prevented the release, and
     * the modifiers have now left their groups. */
    release_if_unread(event);
}

void
sdei_finish_removal(struct sdei_event *event, bool must_wait)
{
    SDEI_FOR_EACH(struct sdei_source, each, &event->sources) {
        if (each->kind->finish)
            each->kind->finish(event, each);
        if (each->kind->guard && (must_wait || !sdei_guard_own_pass(each->kind->guard(each))))
            sdei_guard_wait(each->kind->guard(each));
    }
}

/* Returns whether the event was live. It calls sdei_finish_removal() either way, because a callback
 * that another thread has just removed may still be running. */
static bool
remove_with_modifiers(struct sdei_event *event, bool is_unloading)
{
    SDEI_FOR_EACH_WITH_MODIFIERS(struct sdei_event, each, event)
        if (sdei_event_is_live(each))
            sdei_listeners_notify(each, SDE_NOTICE_REMOVING);
    FOR_EACH_OWNED(link, event)
        sdei_listeners_notify(link->member, SDE_NOTICE_REMOVING);
    sdei_registry_lock();

    bool was_live = sdei_event_is_live(event);

    if (was_live) {
        sdei_registry_on_fork(sdei_retire_with_modifiers, event);
        sdei_retire_with_modifiers(event);
        SDEI_FOR_EACH_WITH_MODIFIERS(struct sdei_event, each, event)
            atomic_store(&each->was_unloaded, is_unloading);
    }
    sdei_registry_unlock();
    sdei_finish_removal(event, was_live);
    return was_live;
}

struct sdei_status
sdei_unregister(struct sdei_library *library, const char *name)
{
    struct sdei_event *event;
    struct sdei_status status = sdei_library_find(library, name, &event);

    if (event && remove_with_modifiers(event, false))
        return SDEI_OK;
    if (!sdei_library_is_running(library))
        /* A stale handle is a successful no-op. That is checked only now, because the shutdown may
         * still be waiting for the event's callback, and then this call had to wait too. */
        return SDEI_OK;
    return event ? SDEI_NOT_REGISTERED : status;
}

static void
retire_library(void *subject)
{
    struct sdei_library *library = subject;

    atomic_store(&library->is_running, false);
    SDEI_FOR_EACH_IN_LIBRARY(event, library)
        /* Freeze every event before retiring any, while the groups still have their members. */
        freeze(event);
    SDEI_FOR_EACH_IN_LIBRARY(event, library)
        retire(event);
}

void
sdei_shut_down(struct sdei_library *library)
{
    SDEI_FOR_EACH_IN_LIBRARY(event, library)
        if (sdei_event_is_live(event))
            sdei_listeners_notify(event, SDE_NOTICE_SHUTTING_DOWN);
    sdei_registry_lock();

    bool was_running = sdei_library_is_running(library);

    sdei_registry_on_fork(retire_library, library);
    retire_library(library);
    sdei_registry_unlock();
    SDEI_FOR_EACH_IN_LIBRARY(event, library)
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
    /* A thread that is adding a member to this group may have seen no reader, and so noted no
     * baseline for the member. Taking the lock waits until the member has joined, so this reader
     * finds it and notes a baseline itself. A placeholder may be about to become a group. */
    if (!atomic_load(&event->source) || sdei_as_group(event)) {
        sdei_registry_lock();
        sdei_registry_unlock();
    }
}

static void
release_if_removed(struct sdei_event *event)
{
    if (!event || atomic_load(&event->state) != SDEI_REMOVED || !sdei_event_kind(event)->release)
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
