/* Passing on to the command each signal that was sent to sdetool alone. One that was sent to every
 * process in turn has reached the command already. So has one for the process group, unless the
 * command has left that. A witness in our group and one outside it tell these apart. */
#pragma once

#include <signal.h>

#include "launch/witness.h"
#include "util/list.h"

/* Every signal is blocked while it is in use. */
struct relay {
    struct post {
        struct witness witness;
        struct list sightings; /* that no signal of ours has matched yet */
    } inside, outside;
    pid_t command;
    struct list owed; /* the signals that we have had, and the witness that matters has not yet */
    bool has_seen_ctrl_c;
};

/* Starts the witnesses, before the command. If sdetool is killed, one of them runs `take_over`.
 * Returns an errno, or 0. */
int relay_start(struct relay *relay, heir_function *take_over, void *user);

/* Call once the command's process is there. The signals so far came too early for it, and are all
 * passed on. */
void relay_introduce(struct relay *relay, pid_t command);

/* Waits until a signal comes or is due, a SIGCHLD included, and passes on those that are due. */
void relay_wait(struct relay *relay);

/* Stops sdetool by the signal that has stopped the command, since a shell watches only its own
 * child. It returns once either of them has been continued. */
void relay_follow_stop(const struct relay *relay, int number);

/* Once the command has gone: the Ctrl-C that killed it may not have been noted yet. */
void relay_note_last_signals(struct relay *relay);

/* Leaves a witness to run `take_over` now, with no command. */
void relay_hand_over(struct relay *relay);

void relay_free(struct relay *relay);
