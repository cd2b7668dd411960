/* Checking gates against a run. */
#pragma once

#include "input/gate.h"
#include "judge/finding.h"
#include "model/run.h"

/* Adds patterns that choose what the gate needs, and nothing else. */
void gate_add_patterns(const struct gate *gate, struct list *patterns);

/* Returns the outcome, and a message that the caller frees. */
enum outcome gate_check(const struct gate *gate, const struct run *run, char **message);

/* For a gate that has failed: a created counter that is too high for it, or NULL. `at` is set to
 * the first total that was too high. */
const struct event *gate_find_breach(const struct gate *gate, const struct run *run, int64_t *at);
