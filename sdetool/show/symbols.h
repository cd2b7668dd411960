/* From return addresses to functions, files and lines. */
#pragma once

#include "model/replay.h"

struct place {
    char *function;
    char *location; /* "file:line", or the module's name if it has no debugging information */
};

struct symbols {
    struct list modules;
};

/* The places that a frame stands for, innermost first: several if functions were inlined.
 * They last as long as `symbols`. */
const struct list *symbols_resolve(struct symbols *symbols, struct frame frame);

void symbols_free(struct symbols *symbols);
