/* What `sdetool diff` prints. */
#pragma once

#include <stdio.h>

#include "input/results.h"

enum differences_format {
    DIFFERENCES_TABLE,
    DIFFERENCES_JSON,
    DIFFERENCES_MARKDOWN,
};

/* Those that have changed come first, by the size of their percentage; then those that cannot be
 * compared, and then the rest. */
void differences_print(const struct results *old, const struct results *now,
                       enum differences_format format, FILE *output);
