/* Events that PAPI reads as a pointer to memory that the tool frees, and a recorder's count. */
#pragma once

#include "kinds/recorder.h"
#include "kinds/view.h"
#include "papi/slot.h"

static inline bool
sdei_collection_is(const struct sdei_event *event)
{
    const struct sdei_source *source = atomic_load(&event->source);

    return source && (source->kind->is_plain_number ? source->kind == &sdei_record_count_kind
                                                    : source->kind != &sdei_view_kind);
}

/* It never fails, as a failed read leaves a set running for ever: without memory it gives 0. */
void sdei_collection_read(struct sdei_event *event, struct sdei_slot *slot,
                          enum sdei_papi_call call, long long *output);

/* A start or a reset empties a counting set, and leaves everything else alone. */
void sdei_collection_reset(const struct sdei_event *event);
