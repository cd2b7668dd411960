/* SDE_PAPI_SCOPE: whether PAPI's plain names mean the starting thread's increments. */
#pragma once

#include <stdbool.h>

#include "kinds/event.h"

/* The variable is read at the first call after PAPI's initialisation. */
bool sdei_scope_prefers_thread(void);
void sdei_scope_forget(void);

/* Whether PAPI reads this event by thread, if its kind allows that. */
bool sdei_scope_wants_thread(const struct sdei_event *event);
