/* Replaces malloc and its relatives in a test program, as a tool or an allocator would. */
#pragma once

#include <stddef.h>

/* Runs `hook` at each of this thread's allocations and frees, but for the hook's own. NULL ends it.
 */
void hook_allocations(void (*hook)(void));

/* Until end_placing(), this thread's blocks lie one after another in a fixed area, from `offset`,
 * which is a multiple of 16. So a test decides where a freed block's successor goes.
 * end_placing() returns the number of bytes that were placed. */
void place_allocations_at(size_t offset);
size_t end_placing(void);
