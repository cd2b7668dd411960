/* A run's values at one moment, from which later totals can be measured. */
#pragma once

#include "model/run.h"

/* A zeroed one is from before anything was counted. */
struct snapshot {
    struct past {
        struct sde_value value;
        struct details *details;
    } * by_id;
    size_t count;
};

/* It replaces what the snapshot held. */
void snapshot_take(struct snapshot *snapshot, const struct run *run);

/* The snapshot may be NULL. */
const struct past *snapshot_find(const struct snapshot *snapshot,
                                 const struct process_event *process_event);

/* Whether the event has been reset in its process since then. */
bool snapshot_precedes_reset(const struct snapshot *snapshot,
                             const struct process_event *process_event);

void snapshot_free(struct snapshot *snapshot);
