/* How the page names an event, wherever it shows one. */
#pragma once

#include <stdio.h>

#include "model/total.h"

/* Prints its name, which is what the filter looks at, and the notes that `report` has beside it.
 * With `is_brief`, it has the notes only if they cast doubt on its total. */
void caption_print(const struct event *event, struct total total, bool is_brief, FILE *output);
