/* An index of a module's debug information. A compilation unit is read when it is first needed.
 *
 * libdw's own searches will not do: they need .debug_aranges, which Clang leaves out, miss nested
 * functions, and read a whole unit for each address. Addresses here are the debug file's. */
#pragma once

#include <elfutils/libdw.h>

#include "base/table.h"
#include "util/list.h"

enum {
    DEEPEST_NESTING = 256, /* damaged information may nest without end, or in a circle */
};

/* A function, class or namespace. */
struct scope {
    Dwarf_Die die;
    struct scope *parent; /* NULL at the top of the unit */
    struct unit *unit;
    Dwarf_Addr code; /* where a copy that is not inlined starts, or 0 */
    char *name;      /* kept here by naming.c */
};

struct unit {
    Dwarf_Die root; /* has the line table */
    Dwarf_Die top;  /* has the scopes: the root, or its partner in a .dwo file */
    bool is_read, lacks_dwo;
    bool is_terse; /* it has no classes or namespaces, as with -g1 and -gline-tables-only */
    struct list scopes, spans;
};

/* A zeroed struct has no units. */
struct units {
    struct list all, spans;
    struct sdei_table by_handle, scopes_by_die;
    bool is_split;
};

struct source_line {
    const char *file; /* NULL if unknown */
    int number;
};

/* The functions at an address: one that is not inlined, then each that is inlined in the last. */
struct nest {
    Dwarf_Die functions[DEEPEST_NESTING];
    size_t count;
};

void units_index(struct units *units, Dwarf *dwarf);
void units_free(struct units *units);

/* NULL if the address has no debug information. */
struct unit *units_find(struct units *units, Dwarf_Addr address);

/* The declaration of a function, given any copy of it. NULL if the information is damaged. */
struct scope *units_declaration(struct units *units, Dwarf_Die function);

void unit_find_nest(const struct unit *unit, Dwarf_Addr address, struct nest *nest);
struct source_line source_line_of(Dwarf_Line *row);
struct source_line unit_line_at(struct unit *unit, Dwarf_Addr address);

/* The line that opens the function at `start`. Code inlined in it may share the address. */
struct source_line unit_opening_line(struct unit *unit, Dwarf_Addr start);

/* The line that two attributes give, such as DW_AT_call_file and DW_AT_call_line. */
struct source_line unit_line_in(struct unit *unit, Dwarf_Die *die, unsigned file, unsigned line);
