/* What the agent leaves in an arena beside the metrics: marks, and the stacks of a profile. */
#pragma once

#include "observe/tracks.h"

/* A zeroed struct is ready. */
struct extras {
    struct list rings;
    uint64_t newest;       /* block, at the last look */
    uint64_t merged_marks; /* these two say what could not be kept, once the last is written */
    uint64_t lost_events;
};

/* Empties the rings of marks, so the arena must be writable. The last call also writes the
 * crossings that never got a slot, and the stacks. It leaves the writer's time as it was. */
void extras_write(struct extras *extras, struct tracks *tracks, struct sdei_scan *scan,
                  const struct sdei_header *header, bool is_last);

void extras_free(struct extras *extras);
