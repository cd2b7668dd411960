/* Checking gates against a run. */
#pragma once

#include "input/gate.h"
#include "model/run.h"

/* Adds patterns that choose what the gates need, and nothing else. */
void verdict_add_patterns(const struct list *gates, struct list *patterns);

/* Says on stderr which gates fail, and returns whether all hold. */
bool verdict_check(const struct list *gates, const struct run *run);
