/* An arena that is read by copying it from the memory of its process. */
#pragma once

#include "observe/arena.h"

/* It takes over the name, and has a `trouble` or `is_lost` if it cannot be read. `header` is an
 * address in `memory`. */
struct arena *arena_copy_open(char *name, const struct memory *memory, uint64_t header,
                              bool wants_holdings);
