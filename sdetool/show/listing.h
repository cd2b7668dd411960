/* What `sdetool list` prints. `can_add` is by event id, or NULL if nothing was validated. */
#pragma once

#include "model/run.h"

void listing_print(const struct list *events, const bool *can_add, FILE *output);
void listing_print_json(const struct list *events, const bool *can_add, FILE *output);
