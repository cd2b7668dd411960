/* Reads the events that PAPI gives as a pointer to memory for the tool to free, such as recorders
 * and counting sets. It also reads a recorder's ":CNT", which must agree with the array. */
#pragma once

#include "papi/entry.h"

static inline bool
sdei_collection_is(const struct sdei_event *event)
{
    const struct sdei_kind *kind = sdei_event_kind(event);

    return (kind->items && !kind->is_plain_number) || kind->copy_out || kind->is_array_length;
}

/* This reports no error, since a failed read in PAPI_stop leaves the set running for ever. If
 * memory is out, it gives 0. */
void sdei_collection_read(struct sdei_event *event, struct sdei_entry *entry,
                          enum sdei_papi_call call, long long *output);
