/* SDE_PAPI_SCOPE says what PAPI counts for a name with neither ":THREAD" nor ":PROCESS": the whole
 * process, or only the thread that started the set. */
#pragma once

#include <stdbool.h>

#include "kinds/event.h"

/* Whether the variable says "thread". The first call reads it, and the answer is kept until
 * sdei_scope_forget(), at PAPI's shutdown. */
bool sdei_scope_prefers_thread(void);
void sdei_scope_forget(void);

/* Whether PAPI reads this event by thread, if its kind allows that. */
bool sdei_scope_wants_thread(const struct sdei_event *event);
