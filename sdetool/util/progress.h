/* A progress line on stderr, if that is a terminal and the work has taken a while. */
#pragma once

#include <stdint.h>

/* Cheap enough to call for every record. `done` equal to `total` wipes the line. */
void progress_show(const char *activity, uint64_t done, uint64_t total);
