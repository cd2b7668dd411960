/* The marks of `sdetool record --mark`, which wait in a ring in the arena for sdetool. */
#pragma once

#include <stdint.h>

/* What one --mark option needs. It is never freed, and is NULL if memory is out. */
struct marker *marks_new_marker(void);

/* It takes no lock, never waits, and is signal-safe. */
void marks_add(struct marker *marker, const char *name, uint64_t crossings);
