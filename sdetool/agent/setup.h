/* What the agent has been told to do, and its way into libsde. */
#pragma once

#include <sde.h>

#include "layout/services.h"

#define AGENT_EXPORT __attribute__((visibility("default")))

struct agent_settings {
    int64_t epoch, interval;
    char **patterns, **marks; /* the last of each is NULL */
    bool calls_callbacks;
};

/* setup_agent() sets these two, at load. `services` stays NULL if the process is not measured. */
extern struct agent_settings settings;
extern const struct sdei_services *services;

/* What the selected events have needed so far: see enum sdei_need. Any thread adds and reads. */
extern _Atomic unsigned selected_needs;

bool setup_agent(void);

/* These three need no setup, and never call malloc. The first gives NULL if the process is not
 * measured, the second 0 for a variable that is not set, and the third takes "N=EVENT" apart. */
const struct sdei_services *find_services(void);
int64_t number_setting(const char *name);
struct sde_threshold threshold_of(const char *setting);
