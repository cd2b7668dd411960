/* One measured run of a command: the agent's settings, the child, and the files that result. */
#pragma once

#include "launch/child.h"
#include "launch/rank.h"
#include "model/replay.h"
#include "protocol/writer.h"

struct session {
    /* What to do. The lists hold texts, which session_close() frees. */
    char *const *command;
    struct list events; /* globs, and PAPI's names */
    struct list marks;  /* N=EVENT */
    const char *profile;
    int64_t interval; /* 0 for totals only */
    bool defines_all, skips_callbacks;
    struct rank rank;
    const char *folder, *prefix; /* of the files; with no folder, a temporary one is made */

    struct run run;
    struct child child;
    struct list hardware;
    struct writer *writer; /* for the hardware events */
    char *stem;
    int64_t epoch, next_tick;
    int error_file;
    bool is_incomplete; /* something could not be written */
};

/* Returns false, having said why, if the command cannot be run. */
bool session_start(struct session *session);

/* Returns true once the command has ended, or false at the end of each interval. */
bool session_wait(struct session *session);

/* Reads into the run what has been written so far. */
void session_read(struct session *session, const struct visitor *visitor, bool is_over);

/* After the end: says why there were no events, or which of the first `count` matched none. */
void session_explain_absences(const struct session *session, size_t count);

/* Frees everything. Returns the command's status if that is not 0, or else 1 unless all is well. */
int session_close(struct session *session, bool is_successful);
