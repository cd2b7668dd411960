/* The stacks that the agent leaves in an arena, for a profile or at a breakpoint. They get their
 * names here, while the program's files are still there, so a recording needs none of those. */
#pragma once

#include "observe/tracks.h"
#include "symbols/symbols.h"

/* A thread that waits at the breakpoint. */
struct stop {
    uint64_t pid, rank;
    uint32_t tid;
    bool is_waiting;    /* it may have given up, or died */
    struct list places; /* the innermost first */
    /* For a debugger, in the process's own addresses. */
    uint64_t beacon;         /* a function that only this thread calls */
    uint64_t return_address; /* of the frame with the first place */
    uint64_t state;          /* of the uint32_t that lets the thread go on */
};

/* Set the fields down to `user`, and zero the rest. */
struct stack_request {
    const char *event; /* NULL if no stacks are wanted */
    int64_t count;     /* the period of a profile, or the total to break at */
    int64_t seed;
    bool is_break, has_debugger;
    void (*on_break)(void *user, const struct stop *stop); /* or NULL */
    void *user;

    const char *arena_stem; /* the start of the arenas' paths */
    struct symbols symbols;
};

/* Deals with a thread at the breakpoint, and lets it go on. The last call writes the profile. The
 * arena must be writable. */
void stacks_look(struct tracks *tracks, struct sdei_scan *scan, bool is_last);
