/* Opening the arenas of a process that sdetool did not start, alive or in a core file. A process
 * has one for each copy of libsde that it counts in. Use these between arena_files_begin() and
 * arena_files_end(). */
#pragma once

#include "observe/arena.h"

enum attachment {
    ATTACHED,
    ATTACH_TOO_EARLY, /* it has our libsde, and nothing to count yet */
    ATTACH_NO_PROCESS,
    ATTACH_NO_LIBSDE,
    ATTACH_32_BIT,
    ATTACH_OLD_LIBSDE,
    ATTACH_BLOCKED, /* it has a libsde, but the kernel keeps us out of its memory */
    ATTACH_HIDDEN,  /* the kernel does not even show what it has loaded */
    ATTACH_UNSEEN_FORK,
};

/* Adds the arenas to the list. */
enum attachment attach_to_process(pid_t pid, bool wants_holdings, struct list *arenas);

/* The cause and the cure, as a sentence that the caller frees. */
char *attach_explain(pid_t pid, enum attachment attachment);

/* The core must outlast the arenas. Fails as bad usage. */
void attach_to_core(const struct core *core, const char *path, bool wants_holdings,
                    struct list *arenas);
