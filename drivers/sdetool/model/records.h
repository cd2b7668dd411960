/* What each record does to a run. Only replay.c needs this. */
#pragma once

#include "model/replay.h"

/* If the record has a time, reads that into the process and returns true. */
bool record_take_time(struct run *run, struct process *process, struct record *record);

/* Marks the record as damaged if it makes no sense. */
void record_apply(struct run *run, struct process *process, struct record *record,
                  const struct visitor *visitor);
