/* What is kept for a thread that owns arms, from its first arming until it exits. It is allocated,
 * because thread-local storage is scarce: see SDEI_TLS. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/compiler.h"
#include "base/pool.h"

/* Only the thread and its signal handlers touch it. */
struct sdei_owner {
    struct sdei_link link; /* for the pool of unused ones */

    /* The thread's latest PAPI_start: see overflow.c. */
    struct sdei_start {
        const struct sdei_entry *last_entry; /* the last that it has reset */
        uint32_t number;                     /* counts the starts of armed sets */
        uint32_t signature;                  /* of the events that it has reset so far */
        uint32_t last_signature; /* of the last armed set to start; an arming may clear it */
        uint8_t phase;
        bool is_announced, is_repeat; /* a repeat has the same signature as the start before */
    } start;

    const struct sdei_call_site *call_site;    /* of the calls under way: see delivery.c */
    struct sdei_dispatcher_run *innermost_run; /* see dispatcher.c */
    bool is_arming_scratch;                    /* see scratch.c */
};

/* This thread's, or NULL if it has never armed an event, or its exit has closed its arms. */
extern SDEI_TLS struct sdei_owner *sdei_owner;

/* Gives the thread a zeroed one, unless it has one. Returns false if memory is out. */
bool sdei_owner_begin(void);

/* For a thread that is exiting, once its arms are closed. */
void sdei_owner_end(void);

/* How many threads have ever been owners. */
uint64_t sdei_owner_count(void);
