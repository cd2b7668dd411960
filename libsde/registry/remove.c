#include "registry/remove.h"

#include "base/lock.h"
#include "kinds/group.h"
#include "registry/listener.h"

/* The caller of the first four functions holds the registry lock. */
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

    if (!sdei_event_is_live(event) && source->kind->release && !is_being_read(event))
        source->kind->release(event, source);
}

static void
freeze(struct sdei_event *event)
{
    struct sdei_source *source = atomic_load(&event->source);

    if (sdei_event_is_live(event) && source->kind->freeze && is_being_read(event))
        source->kind->freeze(event, source);
}

static void
retire(struct sdei_event *event)
{
    struct sdei_source *source = atomic_load(&event->source);

    if (!sdei_event_is_live(event))
        return;
    atomic_store(&event->state, SDEI_REMOVED);
    sdei_library_refresh_enabling(event);
    sdei_groups_forget_member(event);
    if (source->kind->close)
        source->kind->close(event, source);
    release_if_unread(event);
}

/* Two threads in a callback that removes itself would wait for each other, so of those only the
 * one that did remove it waits. */
static void
wait_for_users(const struct sdei_event *event, bool has_removed_it)
{
    for (const struct sdei_source *each = atomic_load(&event->sources); each; each = each->next)
        if (each->kind->gate && (has_removed_it || !sdei_gate_own_pass(each->kind->gate(each))))
            sdei_gate_wait(each->kind->gate(each));
}

/* Returns whether the event was live. */
static bool
remove_with_modifiers(struct sdei_event *event, enum sdei_notice notice)
{
    struct sdei_event *each;

    for (each = event; each; each = sdei_event_next_in_family(event, each))
        if (sdei_event_is_live(each))
            sdei_listeners_notify(each, notice);
    sdei_lock(SDEI_LOCK_REGISTRY);

    bool was_live = sdei_event_is_live(event);

    freeze(event);
    for (each = event; each; each = sdei_event_next_in_family(event, each))
        retire(each);
    if (was_live)
        release_if_unread(event); /* its modifiers may have kept it, through their groups */
    sdei_unlock(SDEI_LOCK_REGISTRY);
    wait_for_users(event, was_live);
    return was_live;
}

struct sdei_status
sdei_unregister(struct sdei_library *library, const char *name)
{
    struct sdei_event *event;
    struct sdei_status status = sdei_library_look_up(library, name, &event);

    /* Even if another thread has just removed it, its callback may still be running. */
    if (!event)
        return status;
    return remove_with_modifiers(event, SDEI_REMOVING) ? SDEI_OK : SDEI_NOT_REGISTERED;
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

void
sdei_shut_down(struct sdei_library *library)
{
    for_each_event(library, warn_of_shutdown);
    sdei_lock(SDEI_LOCK_REGISTRY);

    bool was_running = atomic_exchange(&library->is_running, false);

    for_each_event(library, freeze); /* all first, while groups still have their members */
    for_each_event(library, retire);
    sdei_unlock(SDEI_LOCK_REGISTRY);
    for (const struct sdei_event *event = atomic_load(&library->events); event;
         event = atomic_load(&event->next_in_library))
        wait_for_users(event, was_running);
}

void
sdei_remove_all_within(struct sdei_range range)
{
    for (uint32_t id = 0; id < sdei_catalog_count(); id++) {
        struct sdei_event *event = sdei_catalog_at(id);

        sdei_lock(SDEI_LOCK_REGISTRY);

        const struct sdei_source *source = atomic_load(&event->source);
        bool is_within = sdei_event_is_live(event) && source->kind->points_into &&
                         source->kind->points_into(source, range);

        sdei_unlock(SDEI_LOCK_REGISTRY);
        if (is_within)
            remove_with_modifiers(event, SDEI_REMOVING);
    }
}

void
sdei_event_add_reader(struct sdei_event *event)
{
    atomic_fetch_add(&event->readers, 1);
}

static void
release_if_removed(struct sdei_event *event)
{
    if (!event || atomic_load(&event->state) != SDEI_REMOVED ||
        !atomic_load(&event->source)->kind->release)
        return;
    sdei_lock(SDEI_LOCK_REGISTRY);
    release_if_unread(event);
    sdei_unlock(SDEI_LOCK_REGISTRY);
}

void
sdei_event_drop_reader(struct sdei_event *event)
{
    if (atomic_fetch_sub(&event->readers, 1) == 1) {
        release_if_removed(event);
        release_if_removed(atomic_load(&event->parent));
    }
}
