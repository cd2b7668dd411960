/* PAPI's own events, such as PAPI_TOT_INS and perf::TASK-CLOCK. The tool counts them from outside
 * the command, with its threads and children. */
#pragma once

#include <sys/types.h>

#include "model/writer.h"
#include "util/list.h"

/* Whether the name is one of PAPI's, and not a software-defined event or a glob. */
bool hardware_knows(const char *name);

/* Starts counting when `pid` execs, and adds the event to the list; or warns why it cannot. */
void hardware_add(struct list *events, const char *name, uint64_t order, pid_t pid);

void hardware_sample(const struct list *events, struct writer *writer);

/* Warns of those that have no value. */
void hardware_explain(const struct list *events);
void hardware_free(void *event);
