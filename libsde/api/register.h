/* What the functions that create events have in common. */
#pragma once

#include "registry/define.h"

/* Registers an event by the rules at the top of sde_lib.h. `function` is the name of the public
 * function, for the log. `handle` is the address of a pointer of any type, or NULL. */
int sdei_api_register(const char *function, papi_handle_t library, const char *name,
                      const struct sdei_definition *definition, void *handle);
