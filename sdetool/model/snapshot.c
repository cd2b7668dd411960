#include "model/snapshot.h"

#include <stdlib.h>

#include "util/memory.h"

void
snapshot_take(struct snapshot *snapshot, const struct run *run)
{
    snapshot_free(snapshot);
    snapshot->count = run->process_events_made;
    snapshot->by_id = new_zeroed(snapshot->count, sizeof *snapshot->by_id);
    FOR_EACH(const struct process, process, &run->processes)
        FOR_EACH(const struct process_event, each, &process->process_events)
            snapshot->by_id[each->id] = (struct past){each->value, details_copy(each->details)};
}

const struct past *
snapshot_find(const struct snapshot *snapshot, const struct process_event *process_event)
{
    static const struct past nothing;

    return snapshot && process_event->id < snapshot->count ? &snapshot->by_id[process_event->id]
                                                           : &nothing;
}

bool
snapshot_precedes_reset(const struct snapshot *snapshot, const struct process_event *process_event)
{
    const struct past *past = snapshot_find(snapshot, process_event);

    return past->value.type != SDE_TYPE_NONE && process_event->details &&
           process_event->details->resets != (past->details ? past->details->resets : 0);
}

void
snapshot_free(struct snapshot *snapshot)
{
    for (size_t id = 0; id < snapshot->count; id++)
        details_free(snapshot->by_id[id].details);
    free(snapshot->by_id);
    *snapshot = (struct snapshot){0};
}
