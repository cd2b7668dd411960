/* What the agent has been told to do, and its way into libsde. */
#pragma once

#include <stdint.h>

#include "layout/services.h"

#define AGENT_EXPORT __attribute__((visibility("default")))

struct agent_settings {
    int64_t epoch, interval;
    char **patterns, **marks; /* the last of each is NULL */
    const char *profile;
    bool calls_callbacks;
};

/* setup_agent() sets these two, at load. `services` stays NULL if the process is not measured. */
extern struct agent_settings settings;
extern const struct sdei_services *services;

/* What the selected events have needed so far: see enum sdei_need. Any thread adds and reads. */
extern _Atomic unsigned selected_needs;

bool setup_agent(void);
