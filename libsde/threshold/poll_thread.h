/* The background thread that polls. It exists only while it is needed, takes no signal, and ends
 * when it finds itself the last thread of the process. */
#pragma once

#include <stdbool.h>

#include "base/status.h"

/* Both run on the thread, and the first on its starters too. */
struct sdei_poll_work {
    bool (*is_needed)(void);
    bool (*tick)(void); /* returns false if nothing is running, so that the thread may doze */
};

/* Starts the thread unless it is running. That calls pthread_create, which tools wrap, so the
 * caller holds no lock. `work` is the same every time. */
struct sdei_status sdei_poll_thread_ensure(const struct sdei_poll_work *work);

/* Ends a doze. Signal-safe. */
void sdei_poll_thread_wake(void);
