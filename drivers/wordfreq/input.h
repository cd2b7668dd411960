/* What the programs that use the example library take from their command lines.
 * On bad input these say why, and exit with EXIT_BAD_INPUT. */
#pragma once

#include <stddef.h>

enum {
    EXIT_BAD_INPUT = 2,
    MAX_THREADS = 1024,
};

struct text {
    char *bytes; /* the caller frees it */
    size_t size;
};

struct text read_text(const char *path);

/* A whole number from 1 to `most`. `what` names it in the message. */
int parse_count(const char *text, int most, const char *what);
