/* Aligned columns for a terminal. */
#pragma once

#include <stdio.h>

/* `alignment` has an l or an r for each column. */
struct table {
    const char *alignment;
    FILE *stream; /* it gathers the cells in `cells`, each ended by a NUL */
    char *cells;
    size_t size;
};

/* Adds the next cell. Whatever is unprintable in it is escaped. */
__attribute__((format(printf, 2, 3))) void table_add(struct table *table, const char *format, ...);

/* Prints the table, and empties it. */
void table_print(struct table *table, FILE *output);
