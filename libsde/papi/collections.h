/* Events that PAPI reads as a pointer to memory that the tool frees, and a recorder's count. */
#pragma once

#include "papi/entry.h"

static inline bool
sdei_collection_is(const struct sdei_event *event)
{
    const struct sdei_kind *kind = sdei_event_kind(event);

    return kind->items || kind->copy_out || kind->is_array_length;
}

/* It never fails, as a failed read leaves a set running for ever: without memory it gives 0. */
void sdei_collection_read(struct sdei_event *event, struct sdei_entry *entry,
                          enum sdei_papi_call call, long long *output);
