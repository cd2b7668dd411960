#include "kinds/view.h"

const struct sdei_kind sdei_view_kind = {
    .name = "view", .number = SDE_KIND_MODIFIER, .size = sizeof(struct sdei_view)};

struct sdei_status
sdei_view_create(struct sdei_event *event, struct sdei_event *target, struct sdei_suffixes suffixes)
{
    struct sdei_view *view = (struct sdei_view *)sdei_event_obtain_source(event, &sdei_view_kind);

    if (!view)
        return SDEI_NO_MEMORY;
    view->target = target;
    view->suffixes = suffixes;
    atomic_store(&target->has_views, true);
    atomic_store(&event->source, &view->source);
    return SDEI_OK;
}
