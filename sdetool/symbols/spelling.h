/* From a linker's symbol to the name that we show. The caller frees every result.
 *
 * A C++ name has its scopes and template arguments. It has no parameters or return type, and a
 * lambda has no number, since the debug information of an inlined function often lacks them. */
#pragma once

#include <stdbool.h>

#define LAMBDA "{lambda}"

bool spelling_is_mangled(const char *symbol);

/* Only `may_be_fortran` tells Fortran's "solve" from a C function called "solve_". */
char *spelling_of_symbol(const char *symbol, bool may_be_fortran);

char *spelling_without_templates(const char *name);
