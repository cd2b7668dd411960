/* Checking gates against a run. */
#pragma once

#include "input/gate.h"
#include "judge/finding.h"
#include "model/run.h"

/* Adds patterns that choose what the gate needs, and nothing else. */
void gate_add_patterns(const struct gate *gate, struct list *patterns);

/* Returns the outcome, and a message that the caller frees. */
enum outcome gate_check(const struct gate *gate, const struct run *run, char **message);
