/* Finding the event or view that a tool asks for by name, which may not be registered yet. */
#pragma once

#include "kinds/event.h"

/* An unknown name becomes a placeholder if `may_wait`, and is SDE_ENOEVNT if not. */
struct sdei_status sdei_request(const char *name, bool may_wait, struct sdei_event **event);
