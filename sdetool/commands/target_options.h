/* The options that say what to measure. Each subcommand lists those that it has. */
#pragma once

#include "input/options.h"
#include "launch/target.h"

enum {
    OPTION_PUBLISHED = 0x300,
    OPTION_CORE,
    OPTION_DURATION,
    OPTION_NO_CALLBACKS,
};

#define PID_OPTION                                                                                 \
    {                                                                                              \
        "pid", 'p', "PID[,PID]", 0, "Run nothing, and read these running processes", 0             \
    }
#define PUBLISHED_OPTION                                                                           \
    {                                                                                              \
        "published", OPTION_PUBLISHED, "DIR", 0,                                                   \
            "Run nothing, and read the processes that had SDE_PUBLISH=DIR, alive or dead", 0       \
    }
#define NO_CALLBACKS_OPTION                                                                        \
    {                                                                                              \
        "no-callbacks", OPTION_NO_CALLBACKS, NULL, 0, "Never call the program's callbacks", 0      \
    }

/* The last resort of a parser. It also takes -e, -I and the command. If the target's
 * `is_everything` is set, it stays so only if nothing else is named. */
error_t target_parse_option(int key, const char *argument, struct argp_state *state,
                            struct target *target);
