/* Sorting the four built-in types in place, in the order of their comparators. */
#pragma once

#include <stddef.h>

/* `type` is PAPI_SDE_long_long or another of the four. */
void sdei_radix_sort(void *elements, size_t count, int type);
