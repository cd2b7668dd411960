/* The memory that recorders and sets hold, which SDE_MEMORY_LIMIT may cap. */
#pragma once

#include <stdbool.h>

#include "base/status.h"

/* Allocates memory, with sdei_alloc() or sdei_alloc_zeroed(), and charges it to the budget. If that
 * would exceed the cap, it fails, and counts the element that needed the memory as dropped. */
struct sdei_status sdei_budget_alloc(size_t size, void *(*allocate)(size_t), void **memory);
bool sdei_budget_has_room(size_t size);
void sdei_budget_free(void *memory, size_t size);

int64_t sdei_budget_elements_dropped(void);
