/* Just enough of x86-64's encoding to recognise the common instructions that write no memory. */
#pragma once

#include <stdbool.h>

/* True when in doubt. Calls and pushes do not count: nothing points to what they write. */
bool may_store(const unsigned char *instruction);
