/* The one list of functions that run around a fork, and at a thread's or the process's exit. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

#include "base/compiler.h"

enum sdei_moment {
    SDEI_BEFORE_FORK,
    SDEI_IN_FORK_PARENT,
    SDEI_IN_FORK_CHILD,  /* on the child's only thread, once the fork epoch has changed */
    SDEI_AT_THREAD_EXIT, /* on a thread that has used libsde, while it still has its shards */
    SDEI_AT_EXIT,
    /* These three may run in a signal handler, or under a lock. See arena/sharing.h. */
    SDEI_SAVING_FOR_CHILD,
    SDEI_LEAVING_ARENA,
    SDEI_DISOWNING_COUNTS,
};

struct sdei_hook {
    enum sdei_moment moment;
    void (*run)(void);
    _Atomic(struct sdei_hook *) next; /* only constructors write it */
};

void sdei_hook_add(struct sdei_hook *hook);
void sdei_hooks_run(enum sdei_moment moment);

/* Defines a constructor that adds `function` to the list. `start` is the SDEI_START_ macro of its
 * layer, so the hooks of lower layers run first. */
#define SDEI_HOOK(start, moment, function)                                                         \
    start static void add_##function(void)                                                         \
    {                                                                                              \
        static struct sdei_hook hook = {moment, function, NULL};                                   \
        sdei_hook_add(&hook);                                                                      \
    }
