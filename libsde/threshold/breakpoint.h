/* Finding the one increment that takes a counter's total to a number, for `sdetool break`. */
#pragma once

#include "layout/services.h"

/* See struct sdei_services. */
bool sdei_breakpoint_set(const char *name, int64_t total, void (*hit)(void *address));
