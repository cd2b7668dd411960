/* The background thread that polls. It exists only while it is needed, takes no signal, and ends
 * when it finds itself the last thread of the process. */
#pragma once

#include <stdbool.h>

#include "base/status.h"

/* The polling thread calls both. The child of a fork also calls `is_needed`, to learn whether it
 * needs a polling thread of its own. */
struct sdei_poll_work {
    bool (*is_needed)(void);
    bool (*tick)(void); /* checks all polls; returns false if none is running */
};

/* Starts the thread unless it is running. That calls pthread_create, which tools wrap, so the
 * caller holds no lock. `work` is the same every time. */
struct sdei_status sdei_poll_thread_ensure(const struct sdei_poll_work *work);

/* While no poll is running, the thread dozes for several ticks. This wakes it. Signal-safe. */
void sdei_poll_thread_wake(void);
