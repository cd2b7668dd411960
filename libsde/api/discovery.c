/* sde.h: listing the events, asking about each, and listening for changes to the list. */
#include <sde.h>

#include "api/handles.h"
#include "api/names.h"
#include "kinds/group_graph.h"
#include "kinds/histogram.h"
#include "kinds/numeric.h"
#include "kinds/set.h"
#include "registry/catalog.h"
#include "registry/listener.h"
#include "registry/lock.h"

const struct sde_event *
sde_event_next(const struct sde_event *previous, const char *glob)
{
    const struct sdei_event *event;

    glob = sdei_api_bare_name(glob);
    for (uint32_t id = previous ? sdei_inside(previous)->id + 1 : 0; (event = sdei_catalog_get(id));
         id++)
        if (sdei_event_is_live(event) && sdei_api_matches(glob, event->name))
            break;
    return sdei_outside(event);
}

const struct sde_event *
sde_event_find(const char *name)
{
    if (!name)
        return NULL;
    name = sdei_api_bare_name(name);
    sdei_registry_lock();

    const struct sdei_event *event = sdei_catalog_find(name, strlen(name));

    sdei_registry_unlock();
    return event && atomic_load(&event->state) != SDEI_PLACEHOLDER ? sdei_outside(event) : NULL;
}

bool
sde_event_is_live(const struct sde_event *event)
{
    return event && sdei_event_is_live(sdei_inside(event));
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
    return event && !sde_event_parent(event) ? sdei_event_kind(sdei_inside(event))->number
                                             : SDE_KIND_MODIFIER;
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
    struct sdei_set *set = event ? sdei_as_set(sdei_inside(event)) : NULL;

    if (!set || !total || !distinct || (capacity && !highest))
        return sdei_report(__func__, sde_event_name(event),
                           SDEI_INVALID("not a counting set, or an argument is NULL"));

    const struct sdei_multiset *contents = sdei_set_lock(set);

    *total = contents->total;
    *distinct = contents->distinct;
    sdei_multiset_highest_counts(contents, highest, capacity);
    sdei_set_unlock(set);
    return SDE_OK;
}

int
sde_event_members(const struct sde_event *event, const struct sde_event **members, size_t capacity,
                  size_t *count)
{
    const struct sdei_group *group = event ? sdei_as_group(sdei_inside(event)) : NULL;
    size_t place = 0;

    if (!group || !count || (capacity && !members))
        return sdei_report(__func__, sde_event_name(event),
                           SDEI_INVALID("not a group or family, or an argument is NULL"));
    sdei_registry_lock();
    FOR_EACH_MEMBER(link, group)
        place++;
    *count = place;
    FOR_EACH_MEMBER(link, group) /* the newest comes first */
        if (--place < capacity)
            members[place] = sdei_outside(link->member);
    sdei_registry_unlock();
    return SDE_OK;
}

int
sde_event_buckets(const struct sde_event *event, struct sde_bucket *buckets, size_t capacity,
                  size_t *count)
{
    const struct sdei_source *histogram =
        event ? sdei_event_source_if(sdei_inside(event), &sdei_histogram_kind) : NULL;

    if (!histogram || !count || (capacity && !buckets))
        return sdei_report(__func__, sde_event_name(event),
                           SDEI_INVALID("not a histogram, or an argument is NULL"));
    *count = sdei_histogram_buckets(histogram, buckets, capacity);
    return SDE_OK;
}

int
sde_listen(sde_listener *hear, void *user)
{
    return sdei_report(__func__, NULL,
                       !hear                           ? SDEI_INVALID("the listener is NULL")
                       : sdei_listener_add(hear, user) ? SDEI_OK
                                                       : SDEI_NO_MEMORY);
}

int
sde_unlisten(sde_listener *hear, void *user)
{
    return sdei_report(__func__, NULL,
                       sdei_listener_remove(hear, user) ? SDEI_OK
                                                        : SDEI_INVALID("it is not listening"));
}

int
sde_version(void)
{
    return SDE_VERSION;
}
