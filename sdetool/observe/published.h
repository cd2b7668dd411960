/* A folder that processes have published their arenas in, with SDE_PUBLISH. */
#pragma once

#include "observe/tracks.h"

/* Reads every arena there into the run, and says what is wrong with any that it cannot. The paths
 * of those whose processes have ended are added to `dead`, and the caller frees them. */
void published_read(const char *folder, const struct choice *choice, struct run *run,
                    struct list *dead);

/* Removes those files. Returns false, having said why, if one cannot be removed. */
bool published_prune(const struct list *dead);
