/* Questions about how an event can be read. The answers can change when the event is registered or
 * a group's members change. A view answers for the event that it shows. */
#pragma once

#include "kinds/view.h"

static inline bool
sdei_event_is_plain_number(const struct sdei_event *event)
{
    return sdei_event_kind(sdei_view_subject(event))->is_plain_number;
}

static inline bool
sdei_event_is_numeric(const struct sdei_event *event)
{
    const struct sdei_source *source = atomic_load(&sdei_view_subject(event)->source);

    return source && (source->kind->is_numeric ? source->kind->is_numeric(source)
                                               : source->kind->is_plain_number);
}

/* Whether one thread's increments can be told from the others'. */
static inline bool
sdei_event_counts_by_thread(const struct sdei_event *event)
{
    const struct sdei_source *source = atomic_load(&sdei_view_subject(event)->source);

    return source && (source->kind->counts_by_thread ? source->kind->counts_by_thread(source)
                                                     : source->kind->sample_thread != NULL);
}
