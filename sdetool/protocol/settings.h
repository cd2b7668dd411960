/* How sdetool instructs its agent: environment variables, which the command's children inherit.
 * They are private, and may change in any release. Those for libsde itself are in
 * layout/services.h. */
#pragma once

#include <fnmatch.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

#define AGENT_PREFIX "SDETOOL_AGENT_"
#define AGENT_EPOCH AGENT_PREFIX "EPOCH"       /* CLOCK_MONOTONIC, in ns; ticks count from it */
#define AGENT_INTERVAL AGENT_PREFIX "INTERVAL" /* in ns; 0 if only totals are wanted */
#define AGENT_PATTERNS AGENT_PREFIX "PATTERNS" /* a list */
#define AGENT_NO_CALLBACKS AGENT_PREFIX "NO_CALLBACKS"
#define AGENT_MARKS AGENT_PREFIX "MARKS"     /* a list of N=EVENT */
#define AGENT_PROFILE AGENT_PREFIX "PROFILE" /* N=EVENT */
#define AGENT_SEED AGENT_PREFIX "SEED"
#define AGENT_BREAK AGENT_PREFIX "BREAK"       /* N=EVENT */
#define AGENT_TOOL AGENT_PREFIX "TOOL"         /* sdetool's pid */
#define AGENT_DEBUGGER AGENT_PREFIX "DEBUGGER" /* if it is set, sdetool's children may attach */

/* The agent's copy of a module that may be unloaded and replaced. It is named by the start of the
 * arenas' paths, and the module's identity. */
#define MODULE_COPY_FORMAT "%smodule-%016" PRIx64

/* A file that grows by a byte for each program that is profiled. It is named by the start of the
 * arenas' paths, and the seed that those programs would otherwise share. */
#define TURNS_FORMAT "%sturns-%016" PRIx64

/* For the lister. */
#define AGENT_LIBRARY AGENT_PREFIX "LIBRARY"
#define AGENT_HOOK_ADDRESS AGENT_PREFIX "HOOK_ADDRESS" /* in the executable's own addresses */

#define LIST_SEPARATOR "\x1f"
#define SELF_PREFIX "libsde::"

/* A program built with AddressSanitizer would otherwise refuse to start with anything preloaded. */
#define ASAN_OPTION "verify_asan_link_order=0"

enum {
    LISTER_SECONDS = 5,      /* for each hook, and for the constructors */
    LISTER_CANNOT_LOAD = 90, /* its exit statuses; it has said why */
    LISTER_INCOMPLETE = 91,
};

/* libsde's own events are chosen only by a pattern that names their library. */
static inline bool
pattern_matches(const char *pattern, const char *name)
{
    size_t length = strlen(SELF_PREFIX);

    if (!strncmp(name, SELF_PREFIX, length) && strncmp(pattern, SELF_PREFIX, length) != 0)
        return false;
    return !strcmp(pattern, "*") || !strcmp(pattern, name) || fnmatch(pattern, name, 0) == 0;
}
