/* Finding the name that a misspelt one was most likely meant to be. */
#pragma once

#include <stddef.h>

/* Start with only `wanted` set, and offer each candidate. `name` is then the nearest one, or NULL
 * if none was offered. */
struct sdei_nearest {
    const char *wanted;
    const char *name;
    size_t distance;
};

void sdei_nearest_offer(struct sdei_nearest *nearest, const char *candidate);
