/* Views: another way to read an event, such as "name:MILLI" or "name:THREAD". A view is made when a
 * tool first names it. It never goes live, so it is not enumerated, and a library may still
 * register that very name. */
#pragma once

#include "base/suffix.h"
#include "kinds/event.h"

/* Written under the registry lock before it becomes the event's source, and constant after that. */
struct sdei_view {
    struct sdei_source source;
    struct sdei_event *target;
    struct sdei_suffixes suffixes;
};

extern const struct sdei_kind sdei_view_kind;

/* Turns a placeholder into a view. The caller holds the registry lock. */
struct sdei_status sdei_view_create(struct sdei_event *event, struct sdei_event *target,
                                    struct sdei_suffixes suffixes);

static inline const struct sdei_view *
sdei_view_of(const struct sdei_event *event)
{
    return (const struct sdei_view *)sdei_event_source_if(event, &sdei_view_kind);
}

/* The event that a view shows, or the event itself. */
static inline const struct sdei_event *
sdei_view_subject(const struct sdei_event *event)
{
    const struct sdei_view *view = sdei_view_of(event);

    return view ? view->target : event;
}

/* The event whose values this one gives unchanged: the target of a view that has no scale, and
 * otherwise the event itself. */
static inline struct sdei_event *
sdei_view_unscaled(struct sdei_event *event)
{
    const struct sdei_view *view = sdei_view_of(event);

    return view && !view->suffixes.scale ? view->target : event;
}

static inline enum sdei_scope
sdei_view_scope(const struct sdei_event *event)
{
    const struct sdei_view *view = sdei_view_of(event);

    return view ? view->suffixes.scope : SDEI_SCOPE_UNSAID;
}
