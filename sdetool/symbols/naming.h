/* Names the functions in debug information, the same way whether or not they were inlined. */
#pragma once

#include "symbols/image.h"

/* Whether the compiler made the function from an OpenMP region or task. */
bool naming_is_region(Dwarf_Die *function);

/* The name of the function at `level` of the nest, which is at `line`. A region has the name of the
 * function that holds it. The name lasts as long as the image, and is NULL if there is none. */
const char *naming_function(struct image *image, struct unit *unit, struct nest *nest, size_t level,
                            struct source_line line);

/* For code that has only a symbol, and perhaps a unit for its lines. The caller frees the name. */
char *naming_symbol(struct image *image, struct unit *unit, const struct span *symbol);
