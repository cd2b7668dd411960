/* The rings of marks that the agent leaves in an arena. */
#pragma once

#include "observe/tracks.h"

/* A zeroed struct is ready. */
struct marks {
    struct list rings;
    uint64_t newest;       /* block, at the last look */
    uint64_t merged_marks; /* those that could not be kept, once the last is written */
};

/* Empties the rings of marks, so the arena must be writable. The last call also writes the
 * crossings that never got a slot. It leaves the writer's time as it was. */
void marks_write(struct marks *marks, struct tracks *tracks, struct sdei_scan *scan,
                 const struct sdei_header *header, bool is_last);

void marks_free(struct marks *marks);
