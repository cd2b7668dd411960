/* One measured run of a command, from its start to its totals. */
#pragma once

#include <limits.h>

#include "launch/child.h"
#include "launch/instruct.h"
#include "model/rank.h"
#include "observe/observer.h"

struct session {
    /* What to do. session_close() frees the request's lists. */
    char *const *command;
    struct request request;
    bool defines_all;
    struct rank rank;
    const char *folder, *prefix; /* of a recording's files; NULL if none is wanted */
    struct stack_request stacks;
    struct interruption *interruption; /* or NULL */

    struct run run;
    struct child child;
    struct scratch scratch;
    struct observer observer;
    struct list hardware;
    struct writer writer;  /* sdetool's own: for the hardware events, and for what went wrong */
    char *stem, *fallback; /* the starts of paths in the recording */
    /* Times on the monotonic clock. */
    int64_t epoch, next_tick, next_check, next_search, last_in_use;
    uint32_t arenas_announced; /* at the last search */
    bool was_interrupted;      /* the last wait ended before its tick */
    bool has_stragglers;       /* some of its processes have outlived the command */
    char host[HOST_NAME_MAX + 1];
};

/* Fills in the observer's choice and destination. session_start() does so itself. */
void session_prepare_output(struct session *session);

/* Returns false, having said why, if the command cannot be run. */
bool session_start(struct session *session);

/* Returns true once the command has ended, or false at the end of each interval. The run then has
 * the values of that moment. It also returns false at an interruption. */
bool session_wait(struct session *session);

/* Takes a sample between two intervals. */
void session_sample(struct session *session);

/* Frees everything. Returns the command's status if that is not 0, or else 1 unless all is well. */
int session_close(struct session *session, bool is_successful);
