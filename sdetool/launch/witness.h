/* A witness is a small process beside the command, which tells sdetool of each signal that it gets.
 * Such a signal was not meant for sdetool alone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct witness {
    pid_t pid;
    int orders, reports; /* pipes */
};

/* A signal that the witness has had. */
struct sighting {
    int64_t number, time;
};

enum witness_order {
    WITNESS_MEET_COMMAND,
    WITNESS_WATCH_STOP, /* sdetool is stopping with the command, and must go on when that does */
    WITNESS_END_STOP,
    WITNESS_FORGET_COMMAND, /* the command has ended, and sdetool has seen to that */
};

/* What a witness runs if sdetool ends without dismissing it. `command` is 0 if there is none. */
typedef void heir_function(void *user, pid_t command);

/* Call with every signal blocked. A witness with an heir's work goes into a process group of its
 * own, so that it outlives ours. Returns an errno, or 0. */
int witness_start(struct witness *witness, heir_function *take_over, void *user);
void witness_tell(const struct witness *witness, enum witness_order order, pid_t command);

/* The first ends it. The second leaves it to take over. */
void witness_dismiss(struct witness *witness);
void witness_release(struct witness *witness);

/* Returns false if there is no new sighting. It never waits. */
bool witness_next(const struct witness *witness, struct sighting *sighting);
