/* What the functions that create events have in common. */
#pragma once

#include "registry/define.h"

/* Registers an event on behalf of a public function, by the rules at the top of sde_lib.h.
 * `handle` may be NULL. */
int sdei_api_register(const char *function, papi_handle_t library, const char *name,
                      const struct sdei_definition *definition, void **handle);
