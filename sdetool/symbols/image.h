/* A module's file, with its symbols and its debug information, wherever that is kept. */
#pragma once

#include <elfutils/libdwfl.h>

#include "symbols/spans.h"
#include "symbols/units.h"

/* A zeroed struct stands for a file that cannot be read. */
struct image {
    Dwfl *session;
    Dwfl_Module *file;
    bool is_loaded, has_fortran;
    struct list symbols; /* spans, whose owners are the names */
    struct units units;
    Dwarf_Addr bias; /* add it to an address in `units` to get the module's */
};

/* Holds on to the file, but reads little of it. Debug files are looked for beside `path`. */
void image_open(struct image *image, const char *path, const char *contents);

/* Fills in the rest, unless that has been done. */
void image_load(struct image *image);

void image_close(struct image *image);
