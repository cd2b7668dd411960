/* Allocation that ends the tool when memory is out. The caller frees every result. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "base/table.h"

__attribute__((returns_nonnull)) void *must(void *memory);
__attribute__((returns_nonnull)) void *new_zeroed(size_t count, size_t size);
__attribute__((format(printf, 1, 2), returns_nonnull)) char *new_text(const char *format, ...);
__attribute__((format(printf, 1, 0), returns_nonnull)) char *new_text_from(const char *format,
                                                                           va_list arguments);

/* Makes room for one more item. The capacity is the count, rounded up to a power of two. */
void *array_grown(void *items, size_t count, size_t size);

void hash_table_add(struct sdei_table *table, uint32_t hash, void *record);
