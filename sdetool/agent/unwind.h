/* Walks this thread's stack. Signal-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "protocol/format.h"

/* Return addresses, the innermost first. */
struct backtrace {
    size_t depth;
    uintptr_t addresses[MAX_STACK_DEPTH];
};

/* False on an alternate signal stack that is too nearly full to unwind on, and keep the result. */
bool unwind_has_room(void);

/* Starts at the frame whose return address is `first`, and always has that one. */
void unwind_from(const void *first, struct backtrace *backtrace);
