/* What libsde's tracer leaves in an arena: the paths of regions, and the rings of their slices. */
#pragma once

#include "observe/tracks.h"

/* A zeroed struct is ready. */
struct regions {
    struct list rings; /* the oldest first */
    uint64_t newest;   /* block, at the last look */
};

/* Empties the rings, so the arena must be writable. The last call also writes the paths, and may
 * move the writer's time on to that of the latest slice. */
void regions_write(struct regions *regions, struct tracks *tracks, struct sdei_scan *scan,
                   const struct sdei_header *header, bool is_last);

void regions_free(struct regions *regions);
