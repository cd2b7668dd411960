#include "registry/selection.h"

#include "base/memory.h"
#include "kinds/group_graph.h"
#include "kinds/metric.h"
#include "kinds/numeric.h"
#include "registry/catalog.h"
#include "registry/listener.h"

/* The bits of an event's `selection`. */
enum {
    SELECTED = 1,
    LISTED = 2,
    DISOWNED = 4,
    PASSED_OVER = 8,
};

struct listed_event {
    struct listed_event *next;
    struct sdei_event *event;
};

static const struct sdei_selection *selection; /* set once, before the listener is added */
/* The selected events that have a `refresh`. Any thread pushes and reads. */
static _Atomic(struct listed_event *) listed;

static unsigned
needs_of(const struct sdei_event *event)
{
    const struct sdei_kind *kind = sdei_event_kind(event);

    if ((kind->needs & SDEI_NEEDS_CALLING) && !selection->calls_callbacks)
        return 0;
    return sdei_event_is_numeric(event) || kind->has_top_counts ? kind->needs : 0;
}

static void
select_event(struct sdei_event *event)
{
    bool is_new = !(atomic_fetch_or(&event->selection, SELECTED) & SELECTED);
    const struct sdei_group *group = is_new ? sdei_as_group(event) : NULL;
    unsigned needs = needs_of(event);
    struct listed_event *node;

    sdei_metric_obtain(atomic_load(&event->source));
    if (group)
        FOR_EACH_MEMBER(link, group)
            select_event(link->member);
    if (needs && sdei_event_kind(event)->refresh &&
        !(atomic_fetch_or(&event->selection, LISTED) & LISTED) &&
        (node = sdei_alloc_forever(sizeof *node))) {
        node->event = event;
        SDEI_PUSH(&listed, node);
    }
    if (needs)
        selection->on_needs(needs);
}

void
sdei_selection_add_member(const struct sdei_event *group, struct sdei_event *member)
{
    if (atomic_load(&group->selection) & SELECTED)
        select_event(member);
}

/* `calls` says whether to refresh the event if it is a callback, or if it is not. */
static void
refresh(const struct sdei_event *event, bool calls, bool is_final)
{
    struct sdei_source *source = atomic_load(&event->source);
    unsigned needs = (atomic_load(&event->selection) & (LISTED | DISOWNED)) == LISTED &&
                             sdei_event_is_live(event)
                         ? needs_of(event)
                         : 0;

    if (needs && source->kind->refresh && calls == !!(needs & SDEI_NEEDS_CALLING))
        source->kind->refresh(source, is_final);
}

void
sdei_selection_call_callbacks(bool is_final)
{
    SDEI_FOR_EACH(const struct listed_event, each, &listed)
        refresh(each->event, true, is_final);
}

void
sdei_selection_recheck_callbacks(void)
{
    SDEI_FOR_EACH(const struct listed_event, each, &listed) {
        struct sdei_metric *metric = sdei_metric_of(atomic_load(&each->event->source));

        if (!metric || !(needs_of(each->event) & SDEI_NEEDS_CALLING))
            continue;

        uint64_t before = atomic_load(&metric->value);

        refresh(each->event, true, false);
        if (atomic_load(&metric->value) != before)
            sdei_metric_change_state(metric, SDEI_METRIC_DOUBTED, SDEI_METRIC_FINAL);
    }
}

void
sdei_selection_summarise(bool is_final)
{
    SDEI_FOR_EACH(const struct listed_event, each, &listed)
        refresh(each->event, false, is_final);
}

void
sdei_selection_disown_callbacks(void)
{
    SDEI_FOR_EACH(const struct listed_event, each, &listed)
        if (sdei_event_kind(each->event)->needs & SDEI_NEEDS_CALLING)
            atomic_fetch_or(&each->event->selection, DISOWNED);
}

/* A callback is not called as it is unregistered, since its data may be gone by then. */
static void
hear(const struct sde_event *handle, enum sde_notice notice, void *unused)
{
    struct sdei_event *event = (struct sdei_event *)handle;
    const struct sdei_source *owner = atomic_load(&event->owner);
    const struct sdei_event *parent = owner ? owner->event : atomic_load(&event->parent);

    (void)unused;
    if (notice == SDE_NOTICE_SHUTTING_DOWN)
        refresh(event, true, true);
    if (notice != SDE_NOTICE_ADDED)
        refresh(event, false, true);
    else if (selection->is_selected(event->name, parent ? parent->name : NULL))
        select_event(event);
    else
        atomic_fetch_or(&event->selection, PASSED_OVER);
}

bool
sdei_selection_may_have(const struct sdei_event *event)
{
    return (atomic_load(&event->selection) & (SELECTED | PASSED_OVER)) != PASSED_OVER;
}

void
sdei_selection_begin(const struct sdei_selection *given)
{
    static struct sdei_listener listener = {.hear = hear};

    selection = given;
    sdei_listener_add_forever(&listener);
    for (uint32_t id = 0; id < sdei_catalog_count(); id++)
        if (sdei_event_is_live(sdei_catalog_at(id)))
            hear((const struct sde_event *)sdei_catalog_at(id), SDE_NOTICE_ADDED, NULL);
}
