/* The thread whose increment reaches `sdetool break`'s number waits until sdetool has dealt with
 * it. */
#pragma once

#include <sde.h>

#include "layout/services.h"

/* Call stacks_start() first. Returns false if memory is out. */
bool breakpoint_set(const struct sdei_services *found, struct sde_threshold at);
