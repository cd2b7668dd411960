/* Event names, as the users of sde.h write them. */
#pragma once

#include "kinds/event.h"

/* Skips a leading "sde:::". */
const char *sdei_api_bare_name(const char *name);

/* Calls sdei_request() with the bare name. With SDE_WAIT, an unknown name becomes a placeholder. */
struct sdei_status sdei_api_request(const char *name, unsigned flags, struct sdei_event **event);

/* The name of the live event that is most like `wanted`, or NULL if there is none. */
const char *sdei_api_nearest_name(const char *wanted);

/* The glob is bare. NULL matches every name, and a name matches itself whatever it holds. */
bool sdei_api_matches(const char *glob, const char *name);
