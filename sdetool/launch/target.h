/* What a subcommand measures: a command that it runs, or processes that are there already. */
#pragma once

#include "launch/session.h"
#include "model/snapshot.h"
#include "observe/survey.h"

struct target {
    /* The session has the request and the run in either case. Set its command, or one of the four
     * fields after it. */
    struct session session;
    struct list pids; /* as pointers */
    const char *published, *core;
    bool is_everything;
    int64_t duration; /* with no command, it ends after this long; 0 for no limit */

    struct survey survey;
    struct snapshot first_values;
    int signals;      /* a descriptor that tells of Ctrl-C and its like, or -1 */
    bool is_alive;    /* it has not ended yet */
    bool was_stopped; /* by one of those signals */
};

enum target_wake {
    TARGET_ENDED,
    TARGET_TICK,
    TARGET_INTERRUPTED,
};

/* rank_expand_path(), in which %r is the rank of the running process if there is just one. */
char *target_expand_path(const struct target *target, const char *pattern, bool keeps_unknown);

/* Returns false, having said why, if the command cannot be run. Otherwise it fails as bad usage. */
bool target_start(struct target *target);

/* The run has new values after the first two results. With no command, interval or duration, the
 * target ends at once. The interruption may be NULL. */
enum target_wake target_wait(struct target *target, struct interruption *interruption);

/* Takes a sample between two intervals. */
void target_sample(struct target *target);

/* Tells the user what is missing from the run. The first `count` patterns are the user's own. */
void target_explain(const struct target *target, size_t count);

/* Frees everything, and returns the exit status as session_close() does. */
int target_close(struct target *target, bool is_successful);
