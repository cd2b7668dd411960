/* Opening gdb on a thread that waits at the breakpoint. */
#pragma once

#include <signal.h>

#include "observe/stacks.h"

struct debugger {
    char *path;
    struct list
        environment; /* sdetool's first one, which preloads nothing of ours; it ends in NULL */
};

/* Call it before the session starts. It fails as bad usage if there is no gdb. */
void debugger_find(struct debugger *debugger);

/* Returns once gdb has ended: false, having said why, if it could not be run. gdb gets this signal
 * mask. */
bool debugger_run(const struct debugger *debugger, const struct stop *stop, const sigset_t *mask);

void debugger_free(struct debugger *debugger);
