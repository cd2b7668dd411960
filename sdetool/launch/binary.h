/* What kind of file a program or library is, without running it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum binary_kind {
    BINARY_UNREADABLE, /* errno says why */
    BINARY_NOT_ELF,
    BINARY_FOREIGN, /* for another processor */
    BINARY_OBJECT,  /* not linked */
    BINARY_STATIC,
    BINARY_PRIVILEGED, /* set-uid or set-gid, so the loader would not preload into it */
    BINARY_PROGRAM,
    BINARY_LIBRARY,
};

struct binary {
    enum binary_kind kind;
    uint64_t hook_address; /* of papi_sde_hook_list_events, exported or not; or 0 */
    bool has_libsde;       /* in the file itself, as when it links libsde.a */
};

struct binary binary_inspect(const char *path);

/* The file that a command's first word stands for, which the caller frees. */
char *binary_locate(const char *command);

/* Inspects that file. */
struct binary binary_of_command(const char *command);
