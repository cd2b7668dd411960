/* Passing on to the command each signal that was sent to sdetool alone. One that was sent to the
 * process group, or to every process in turn, has reached the command already. */
#pragma once

#include <signal.h>

#include "launch/witness.h"
#include "util/list.h"

struct relay {
    struct witness witness;
    struct list owed;      /* the signals that we have had, and the witness has not yet */
    struct list sightings; /* the other way round */
    int64_t matched_at[NSIG];
    int stop_signal; /* we have been asked to stop, as by Ctrl-Z; or 0 */
    bool has_seen_ctrl_c;
};

/* Waits for a signal until the deadline, on the monotonic clock, and passes on those that are due.
 * Every signal is blocked. */
void relay_wait(struct relay *relay, pid_t command, int64_t deadline);

/* Passes on the signals that have come so far, whatever the witness saw: they may be from before
 * the command was there to get them. */
void relay_disregard_witness(struct relay *relay, pid_t command);

/* Stops sdetool too, if the command has stopped for a signal that we both had. A shell watches only
 * its own child. */
void relay_follow_stop(struct relay *relay, pid_t command);

void relay_free(struct relay *relay);
