#include "registry/define.h"

#include <string.h>

#include "base/lock.h"
#include "base/memory.h"
#include "registry/listener.h"
#include "registry/unload.h"

static struct sdei_status
prepare(const struct sdei_full_name *name, const struct sdei_kind *kind, struct sdei_event **event)
{
    struct sdei_status status = sdei_catalog_intern(name->text, name->length, event);

    if (status.code != SDE_OK || sdei_event_is_live(*event))
        return status;
    return sdei_event_obtain_source(*event, kind) ? SDEI_OK : SDEI_NO_MEMORY;
}

static struct sdei_status
prepare_modifier(const struct sdei_event *parent, const struct sdei_modifier *modifier,
                 struct sdei_event **event)
{
    struct sdei_full_name name;
    struct sdei_status status = sdei_full_name_join(&name, parent->name, modifier->suffix, "");

    return status.code == SDE_OK ? prepare(&name, modifier->kind, event) : status;
}

/* The gate that a thread is still inside from the event's last life, or NULL. */
static const struct sdei_gate *
draining_gate(const struct sdei_event *event, const struct sdei_kind *kind)
{
    const struct sdei_gate *gate =
        kind->gate ? kind->gate(sdei_event_find_source(event, kind)) : NULL;

    return gate && sdei_gate_is_draining(gate) ? gate : NULL;
}

struct sdei_status
sdei_define_begin(const struct sdei_full_name *name, const struct sdei_definition *definition,
                  struct sdei_event **event)
{
    struct sdei_status status;

    for (;;) {
        sdei_lock(SDEI_LOCK_REGISTRY);
        status = prepare(name, definition->kind, event);
        if (status.code != SDE_OK || sdei_event_is_live(*event))
            return status;

        const struct sdei_gate *gate = draining_gate(*event, definition->kind);

        if (!gate)
            break;
        sdei_unlock(SDEI_LOCK_REGISTRY);
        sdei_gate_wait(gate);
    }
    for (size_t i = 0; i < definition->modifier_count && status.code == SDE_OK; i++) {
        struct sdei_event *modifier;

        status = prepare_modifier(*event, &definition->modifiers[i], &modifier);
    }
    for (size_t i = 0; i < SDEI_COUNT_OF(definition->uses) && status.code == SDE_OK; i++)
        status = sdei_unload_watch(definition->uses[i]);
    return status;
}

static void
bring_to_life(struct sdei_library *library, struct sdei_event *event, struct sdei_event *parent,
              const struct sdei_definition *definition)
{
    struct sdei_source *before = atomic_load(&event->source);
    struct sdei_source *source = sdei_event_find_source(event, definition->kind);
    uint64_t now = SDEI_LOAD(&sdei_clock) + 1;

    SDEI_STORE(&sdei_clock, now);
    SDEI_STORE(&event->registered_at, now);
    SDEI_STORE(&event->mode, (uint8_t)definition->mode);
    atomic_store_explicit(&event->parent, parent, memory_order_release);

    bool carries_on = source->kind->open(event, source, definition->details, source == before);

    /* These pair with readers' loads of the same fields, which then see the opened source. */
    atomic_store_explicit(&event->source, source, memory_order_release);
    if (before && !carries_on)
        atomic_fetch_add(&event->resets, 1);
    atomic_store_explicit(&event->state, SDEI_LIVE, memory_order_release);
    sdei_library_adopt(library, event);
    sdei_library_refresh_enabling(event);
}

void
sdei_define_commit(struct sdei_library *library, struct sdei_event *event,
                   const struct sdei_definition *definition)
{
    _Atomic(struct sdei_event *) *link = &event->next_modifier;

    bring_to_life(library, event, NULL, definition);
    atomic_store_explicit(link, NULL, memory_order_release);
    for (size_t i = 0; i < definition->modifier_count; i++) {
        const struct sdei_modifier *modifier = &definition->modifiers[i];
        struct sdei_event *child;

        /* sdei_define_begin() has made everything, so this only looks it up. */
        if (prepare_modifier(event, modifier, &child).code != SDE_OK || sdei_event_is_live(child))
            continue;
        atomic_store(&child->description, modifier->description);
        atomic_store(&child->next_modifier, NULL);
        bring_to_life(library, child, event,
                      &(struct sdei_definition){.kind = modifier->kind,
                                                .mode = PAPI_SDE_INSTANT,
                                                .details = &modifier->which});
        atomic_store(link, child);
        link = &child->next_modifier;
    }
}

void
sdei_define_announce(struct sdei_event *event)
{
    for (struct sdei_event *each = event; each; each = sdei_event_next_in_family(event, each))
        sdei_listeners_notify(each, SDEI_ADDED);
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

    if (is_new)
        sdei_define_commit(library, found, definition);
    sdei_unlock(SDEI_LOCK_REGISTRY);
    if (is_new)
        sdei_define_announce(found);
    if (status.code == SDE_OK)
        *event = is_running ? found : NULL;
    return status;
}

struct sdei_status
sdei_define_text(_Atomic(const char *) *field, const char *text)
{
    if (!text)
        return SDEI_INVALID("the text is NULL");
    if (strnlen(text, SDEI_MAX_TEXT + 1) > SDEI_MAX_TEXT)
        return SDEI_INVALID("the text is longer than 65535 bytes");

    const char *present = atomic_load(field);

    if (present && !strcmp(present, text))
        return SDEI_OK;

    const char *copy = sdei_keep_text(text);

    if (!copy)
        return SDEI_NO_MEMORY;
    atomic_store(field, copy);
    return SDEI_OK;
}

static struct sdei_status
append_label(struct sdei_event *event, int64_t value, const char *text)
{
    _Atomic(struct sdei_label *) *end = &event->labels;
    const char *present = NULL;
    size_t count = 0;

    for (struct sdei_label *label; (label = atomic_load(end)); end = &label->next, count++)
        if (label->value == value)
            present = atomic_load(&label->text);
    if (present && text && !strcmp(present, text))
        return SDEI_OK;
    if (count == SDEI_MAX_LABELS)
        return SDEI_INVALID("the event has 16384 labels already");

    struct sdei_label *label = sdei_keep(sizeof *label);
    struct sdei_status status = label ? sdei_define_text(&label->text, text) : SDEI_NO_MEMORY;

    if (label && status.code == SDE_OK) {
        label->value = value;
        atomic_store(end, label);
    }
    return status;
}

struct sdei_status
sdei_define_label(struct sdei_event *event, int64_t value, const char *text)
{
    sdei_lock(SDEI_LOCK_REGISTRY);

    struct sdei_status status = append_label(event, value, text);

    sdei_unlock(SDEI_LOCK_REGISTRY);
    return status;
}
