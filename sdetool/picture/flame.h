/* A profile as a flame graph. It takes under 1 MB, and equal profiles give equal bytes. */
#pragma once

#include <stdio.h>

#include "model/run.h"

/* An SVG file, which says how many ranks the profile lacks. */
void flame_print_file(const struct profile *profile, uint64_t missing_ranks, FILE *output);

/* The same as a part of a page that has flame.css and flame.js. */
void flame_print_in_page(const struct profile *profile, FILE *output);
