#include "registry/define.h"

#include "kinds/figure.h"
#include "kinds/metric.h"
#include "registry/listener.h"
#include "registry/lock.h"
#include "registry/remove.h"
#include "registry/unload.h"

/* Finds or creates the event. Unless it is live, also makes sure that it has a source of this
 * kind. */
static struct sdei_status
prepare(const struct sdei_full_name *name, const struct sdei_kind *kind, struct sdei_event **event)
{
    struct sdei_status status = sdei_catalog_intern(name->text, name->length, event);

    if (status.code != SDE_OK || sdei_event_is_live(*event))
        return status;
    return sdei_event_obtain_source(*event, kind) ? SDEI_OK : SDEI_NO_MEMORY;
}

static size_t
modifier_count(const struct sdei_definition *definition)
{
    return definition->has_only_count ? 1 : definition->kind->modifier_count;
}

static struct sdei_status
prepare_modifier(const struct sdei_event *parent, const struct sdei_modifier *modifier,
                 struct sdei_event **event)
{
    struct sdei_full_name name;
    struct sdei_status status = sdei_full_name_join(&name, parent->name, modifier->suffix, "");

    return status.code == SDE_OK ? prepare(&name, modifier->kind, event) : status;
}

/* Whether another thread may still be using the variable or code from the source's last
 * registration. A kind with a `finish` step keeps its guard open until that step has run. */
static bool
is_in_use(const struct sdei_source *source)
{
    const struct sdei_guard *guard = source->kind->guard ? source->kind->guard(source) : NULL;

    return guard &&
           ((source->kind->finish && sdei_guard_is_open(guard)) || sdei_guard_is_draining(guard));
}

/* Whether this thread is inside the event's callback or comparator while another thread, which
 * removed the event, waits for it to leave. A revival would then reopen the guard and end that wait
 * too soon, or else wait for the other thread, which is a deadlock. */
static bool
is_awaited(const struct sdei_event *event, const struct sdei_source *source)
{
    return source->kind->guard && sdei_guard_own_pass(source->kind->guard(source)) &&
           event->removed_by != (uint32_t)sdei_thread_serial();
}

struct sdei_status
sdei_define_begin(const struct sdei_full_name *name, const struct sdei_definition *definition,
                  struct sdei_event **event)
{
    struct sdei_status status = SDEI_OK;

    for (size_t i = 0; i < SDEI_COUNT_OF(definition->addresses) && status.code == SDE_OK; i++)
        status = sdei_unload_track(definition->addresses[i]);
    for (;;) {
        sdei_registry_lock();
        if (status.code == SDE_OK)
            status = prepare(name, definition->kind, event);
        if (status.code != SDE_OK || sdei_event_is_live(*event))
            return status;

        const struct sdei_source *source = sdei_event_find_source(*event, definition->kind);

        if (is_awaited(*event, source))
            return SDEI_INVALID(
                "another thread is unregistering the event, and waits for this one");
        if (!is_in_use(source))
            break;
        sdei_registry_unlock();
        sdei_finish_removal(*event, true);
    }
    for (size_t i = 0; i < modifier_count(definition) && status.code == SDE_OK; i++) {
        struct sdei_event *modifier;

        status = prepare_modifier(*event, &definition->kind->modifiers[i], &modifier);
    }
    return status;
}

/* The registration in progress, for a fork's child to undo. Protected by the registry lock. */
static struct {
    struct sdei_library *library;
    struct sdei_event *latest; /* the event or modifier that is being registered now */
} in_progress;

static void
undo_registration(void *subject)
{
    struct sdei_event *event = subject;

    sdei_library_add_event(in_progress.library, in_progress.latest);
    sdei_retire_with_modifiers(event);
    /* The lost thread may have opened a source and not yet made it the event's, so close them
     * all. */
    SDEI_FOR_EACH(struct sdei_source, each, &event->sources)
        if (each->kind->close)
            each->kind->close(each);
}

static void
bring_to_life(struct sdei_library *library, struct sdei_event *event,
              const struct sdei_definition *definition)
{
    struct sdei_source *before = atomic_load(&event->source);
    struct sdei_source *source = sdei_event_find_source(event, definition->kind);
    struct sdei_metric *earlier = sdei_metric_begin_life(source);
    uint64_t now = SDEI_LOAD(&sdei_clock) + 1;

    sdei_library_add_event(library, event);
    SDEI_STORE(&event->was_unloaded, false);
    SDEI_STORE(&sdei_clock, now);
    SDEI_STORE(&event->registered_at, now);
    SDEI_STORE(&event->mode, (uint8_t)definition->mode);
    if (definition->owner || SDEI_LOAD(&event->owner))
        atomic_store(&event->owner, definition->owner);

    bool carries_on = source->kind->open(source, definition->details, source == before);

    if (before && before != source)
        sdei_metric_change_state(sdei_metric_of(before), SDEI_METRIC_SUPERSEDED, 0);
    if (earlier || !definition->is_unshown)
        sdei_metric_show_life(source, earlier);
    /* These pair with readers' loads of the same fields, which then see the opened source. */
    atomic_store_explicit(&event->source, source, memory_order_release);
    if (before && !carries_on)
        atomic_fetch_add(&event->resets, 1);
    atomic_store_explicit(&event->state, SDEI_LIVE, memory_order_release);
    sdei_library_refresh_enabling(event);
}

void
sdei_define_commit(struct sdei_library *library, struct sdei_event *event,
                   const struct sdei_definition *definition)
{
    _Atomic(struct sdei_event *) *link = &event->next_modifier;

    in_progress.library = library;
    in_progress.latest = event;
    sdei_registry_on_fork(undo_registration, event);
    atomic_store_explicit(&event->parent, NULL, memory_order_release);
    bring_to_life(library, event, definition);
    atomic_store_explicit(link, NULL, memory_order_release);
    for (size_t i = 0; i < modifier_count(definition); i++) {
        const struct sdei_modifier *modifier = &definition->kind->modifiers[i];
        struct sdei_figure_details details = {atomic_load(&event->source), modifier->figure};
        bool is_figure = modifier->kind->is_always_instant;
        struct sdei_event *child;

        /* sdei_define_begin() has allocated everything, so this only looks the modifier up. */
        if (prepare_modifier(event, modifier, &child).code != SDE_OK || sdei_event_is_live(child))
            continue;
        in_progress.latest = child;
        atomic_store(&child->description, modifier->description);
        if (modifier->unit)
            atomic_store(&child->unit, modifier->unit);
        atomic_store(&child->next_modifier, NULL);
        atomic_store(&child->parent, event);
        atomic_store(link, child);
        bring_to_life(
            library, child,
            &(struct sdei_definition){.kind = modifier->kind,
                                      .mode = is_figure ? PAPI_SDE_INSTANT : PAPI_SDE_DELTA,
                                      .details = &details,
                                      .owner = is_figure ? NULL : details.parent});
        if (definition->kind->bind)
            definition->kind->bind(details.parent, modifier, child);
        link = &child->next_modifier;
    }
}

void
sdei_define_announce(struct sdei_event *event)
{
    SDEI_FOR_EACH_WITH_MODIFIERS(struct sdei_event, each, event)
        if (atomic_load(&each->source))
            sdei_listeners_notify(each, SDE_NOTICE_ADDED);
}

/* Whether the definition names a variable or a callback other than the live event's. The first
 * registration stands, so that one will never be read. */
static bool
is_ignored(const struct sdei_definition *definition, const struct sdei_event *live)
{
    const struct sdei_source *source = sdei_event_source_if(live, definition->kind);

    return definition->kind->is_same &&
           !(source && source->kind->is_same(source, definition->details));
}

struct sdei_status
sdei_define(struct sdei_library *library, const char *name,
            const struct sdei_definition *definition, struct sdei_event **event)
{
    struct sdei_full_name full_name;
    struct sdei_event *found;
    struct sdei_status status = sdei_library_qualify(library, name, &full_name);

    if (status.code != SDE_OK)
        return status;
    status = sdei_define_begin(&full_name, definition, &found);

    bool is_running = sdei_library_is_running(library);
    bool is_new = status.code == SDE_OK && is_running && !sdei_event_is_live(found);
    bool is_second =
        status.code == SDE_OK && is_running && !is_new && is_ignored(definition, found);

    if (is_new)
        sdei_define_commit(library, found, definition);
    sdei_registry_unlock();
    if (is_second)
        sdei_log("registering", found->name,
                 "the name is in use, so this variable or callback will never be read");
    if (is_new)
        sdei_define_announce(found);
    if (status.code == SDE_OK)
        *event = is_running ? found : NULL;
    return status;
}
