/* A profile as text: events by function, a function's callers, and folded stacks. */
#pragma once

#include <jansson.h>

#include "model/run.h"

/* One line on what was counted and sampled. The caller frees it. */
char *profile_summary(const struct profile *profile);

/* The functions that counted, the busiest first. */
void profile_print(const struct profile *profile, FILE *output);
json_t *profile_json(const struct profile *profile);

/* `wanted` is a function's name, with or without its scope and parameters, or a glob. Returns
 * false, having said why, if no stack has it. */
bool profile_print_callers(const struct profile *profile, const char *wanted, FILE *output);

void profile_print_folded(const struct profile *profile, FILE *output);
