/* Saying what went wrong in a function of sde.h. */
#pragma once

#include "base/status.h"

/* Logs a failure, keeps it for sde_last_error(), and returns its code. `name` may be NULL. */
int sdei_api_fail(const char *function, const char *name, struct sdei_status status);
