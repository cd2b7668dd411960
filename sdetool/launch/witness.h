/* The witness is a small process beside the command, in the command's process group. A signal that
 * reaches it was not meant for sdetool alone, so the command has had that signal too. It also
 * outlives sdetool if that is killed, and then takes over its work. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct witness {
    pid_t pid;
    pid_t group;         /* the command's, when the witness last joined it */
    int orders, reports; /* pipes */
};

/* A signal that the witness has had. */
struct sighting {
    int64_t number, time;
};

/* Call with every signal blocked. If sdetool ends before witness_dismiss(), the witness runs
 * `take_over` with the command's pid, or with 0 if there is no command yet. */
void witness_start(struct witness *witness, void (*take_over)(void *user, pid_t command),
                   void *user);
void witness_introduce(const struct witness *witness, pid_t command);
void witness_dismiss(struct witness *witness);

/* Moves the witness if the command has changed its process group, and then returns true. */
bool witness_follow(struct witness *witness, pid_t command);

/* Returns false if there is no new sighting. It never waits. */
bool witness_next(const struct witness *witness, struct sighting *sighting);
