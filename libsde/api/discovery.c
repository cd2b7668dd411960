/* sde.h: walking the events, and what they are. */
#include <fnmatch.h>
#include <sde.h>
#include <string.h>

#include "api/errors.h"
#include "api/handles.h"
#include "base/memory.h"
#include "kinds/counter.h"
#include "kinds/external.h"
#include "kinds/group.h"
#include "kinds/histogram.h"
#include "kinds/numeric.h"
#include "kinds/set.h"
#include "registry/catalog.h"
#include "registry/listener.h"

const struct sde_event *
sde_event_next(const struct sde_event *previous, const char *glob)
{
    const struct sdei_event *event;

    glob = sdei_api_bare_name(glob);
    for (uint32_t id = previous ? sdei_inside(previous)->id + 1 : 0; (event = sdei_catalog_get(id));
         id++)
        if (sdei_event_is_live(event) &&
            (!glob || !strcmp(glob, event->name) || fnmatch(glob, event->name, 0) == 0))
            break;
    return sdei_outside(event);
}

static const char *
text_or_empty(const char *text)
{
    return text ? text : "";
}

const char *
sde_event_name(const struct sde_event *event)
{
    return event ? sdei_inside(event)->name : "";
}

const char *
sde_event_description(const struct sde_event *event)
{
    return text_or_empty(event ? atomic_load(&sdei_inside(event)->description) : NULL);
}

const char *
sde_event_unit(const struct sde_event *event)
{
    return text_or_empty(event ? atomic_load(&sdei_inside(event)->unit) : NULL);
}

enum sde_kind
sde_event_kind(const struct sde_event *event)
{
    static const struct sdei_kind *const kinds[] = {
        [SDE_KIND_COUNTER] = &sdei_counter_kind,     [SDE_KIND_VARIABLE] = &sdei_variable_kind,
        [SDE_KIND_CALLBACK] = &sdei_callback_kind,   [SDE_KIND_GROUP] = &sdei_group_kind,
        [SDE_KIND_RECORDER] = &sdei_recorder_kind,   [SDE_KIND_SET] = &sdei_set_kind,
        [SDE_KIND_HISTOGRAM] = &sdei_histogram_kind,
    };

    for (enum sde_kind kind = 0; event && kind < SDEI_COUNT_OF(kinds); kind++)
        if (sdei_event_source_if(sdei_inside(event), kinds[kind]))
            return kind;
    return SDE_KIND_MODIFIER;
}

enum sde_type
sde_event_type(const struct sde_event *event)
{
    if (!event || !sdei_event_is_numeric(sdei_inside(event)))
        return SDE_TYPE_NONE;
    return sdei_event_is_real(sdei_inside(event)) ? SDE_TYPE_REAL : SDE_TYPE_INTEGER;
}

int
sde_event_mode(const struct sde_event *event)
{
    return event ? atomic_load(&sdei_inside(event)->mode) : 0;
}

const struct sde_event *
sde_event_parent(const struct sde_event *event)
{
    return event ? sdei_outside(atomic_load(&sdei_inside(event)->parent)) : NULL;
}

const char *
sde_event_label(const struct sde_event *event, size_t index, int64_t *value)
{
    struct sdei_label *label = event ? atomic_load(&sdei_inside(event)->labels) : NULL;

    for (; label && index > 0; index--)
        label = atomic_load(&label->next);
    if (label && value)
        *value = label->value;
    return label ? atomic_load(&label->text) : NULL;
}

int
sde_event_set_counts(const struct sde_event *event, uint64_t *total, uint64_t *distinct,
                     uint64_t *highest, size_t capacity)
{
    if (!event || !total || !distinct || (capacity && !highest) ||
        sde_event_kind(event) != SDE_KIND_SET)
        return sdei_report(__func__, sde_event_name(event),
                           SDEI_INVALID("not a counting set, or an argument is NULL"));

    const struct sdei_multiset *set = sdei_set_lock(sdei_inside(event));

    *total = set->total;
    *distinct = set->distinct;
    sdei_multiset_highest_counts(set, highest, capacity);
    sdei_set_unlock(sdei_inside(event));
    return SDE_OK;
}

struct public_listener {
    struct sdei_listener listener;
    sde_listener *hear;
    void *user;
};

static void
pass_on(struct sdei_listener *listener, struct sdei_event *event, enum sdei_notice notice)
{
    static const enum sde_notice notices[] = {[SDEI_ADDED] = SDE_NOTICE_ADDED,
                                              [SDEI_REMOVING] = SDE_NOTICE_REMOVING,
                                              [SDEI_SHUTTING_DOWN] = SDE_NOTICE_SHUTTING_DOWN};
    const struct public_listener *client = (const struct public_listener *)listener;

    client->hear(sdei_outside(event), notices[notice], client->user);
}

int
sde_listen(sde_listener *listener, void *user)
{
    struct public_listener *client = listener ? sdei_keep(sizeof *client) : NULL;

    if (!client)
        return sdei_report(__func__, NULL,
                           listener ? SDEI_NO_MEMORY : SDEI_INVALID("the listener is NULL"));
    client->listener.hear = pass_on;
    client->hear = listener;
    client->user = user;
    sdei_listener_add(&client->listener);
    return SDE_OK;
}
