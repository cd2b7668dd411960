/* What each record does to a run. */
#pragma once

#include "model/run.h"

/* A region entry's beginning or end, as enum sdei_step describes. */
struct step {
    const struct lane *lane;
    enum sdei_step kind;
    uint32_t depth;
    const struct event *region; /* of a beginning */
};

/* Each is optional. Times are nanoseconds from the run's start. */
struct visitor {
    void (*sample)(void *user, const struct process *process, int64_t time); /* before its values */
    void (*value)(void *user, const struct process_event *process_event, struct sde_value before,
                  int64_t time);
    void (*mark)(void *user, const struct process_event *process_event, uint64_t crossings,
                 int64_t time);
    /* Its time may be as much as the run's `lateness` before that of what came before it. */
    void (*step)(void *user, struct step step, int64_t time);
    void *user;
};

/* If the record has a time, reads that into the process and returns true. */
bool record_take_time(struct run *run, struct process *process, struct record *record);

/* Marks the record as damaged if it makes no sense. The visitor may be NULL. */
void record_apply(struct run *run, struct process *process, struct record *record,
                  const struct visitor *visitor);
