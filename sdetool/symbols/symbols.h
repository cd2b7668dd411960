/* From return addresses to functions, files and lines. */
#pragma once

#include <stdint.h>

#include "util/list.h"

struct place {
    char *function;
    char *location; /* "file:line", or the module's name if it has no debugging information */
    unsigned depth; /* how many inlined functions, hidden ones too, a debugger shows inside it */
};

/* A program or shared library, as some process had it loaded. */
struct module_file {
    const char *path;
    const char
        *contents;    /* the file to read, which may be a copy; NULL if it has changed or gone */
    uint64_t version; /* tells apart the files that have had one path */
};

/* A zeroed struct is ready. Everything that it gives out lasts as long as it does. */
struct symbols {
    struct list modules;
};

struct module *symbols_open(struct symbols *symbols, struct module_file file);

/* The places that a return address stands for, the innermost first: several if functions were
 * inlined, and none if it is in one of libsde's own wrappers. The address is as the file has it. */
const struct list *module_resolve(struct module *module, uint64_t return_address);

/* Says how to get a better name for the address that was last resolved in the module, if it lacks
 * one. Call it for addresses that counted. It speaks once for each module. */
void module_explain(struct module *module);

void symbols_free(struct symbols *symbols);
