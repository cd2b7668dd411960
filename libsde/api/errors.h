/* Naming events on behalf of sde.h, and saying what went wrong. */
#pragma once

#include "kinds/event.h"

/* Skips a leading "sde:::". */
const char *sdei_api_bare_name(const char *name);

struct sdei_status sdei_api_request(const char *name, unsigned flags, struct sdei_event **event);

/* Logs a failure, keeps it for sde_last_error(), and returns its code. `name` may be NULL. */
int sdei_api_fail(const char *function, const char *name, struct sdei_status status);
