/* Messages, exit statuses, and allocation that ends the tool when memory is out. */
#pragma once

#include <stddef.h>

enum {
    EXIT_USAGE = 2,
    EXIT_CANNOT_RUN = 127,
    EXIT_SIGNAL_BASE = 128,
};

/* Both write one line to stderr, with anything unprintable in it escaped. */
__attribute__((format(printf, 1, 2))) void warning(const char *format, ...);
__attribute__((format(printf, 2, 3), noreturn)) void fail(int status, const char *format, ...);

__attribute__((returns_nonnull)) void *must(void *memory);
__attribute__((returns_nonnull)) void *new_zeroed(size_t count, size_t size);
__attribute__((format(printf, 1, 2), returns_nonnull)) char *new_text(const char *format, ...);

/* A growing array of pointers. A zeroed one is empty. */
struct list {
    void **items;
    size_t count;
};

void list_add(struct list *list, const void *item);
void list_sort(struct list *list, int (*compare)(const void *, const void *));

/* Frees each item with `release`, unless that is NULL. */
void list_clear(struct list *list, void (*release)(void *));

#define FOR_EACH(type, item, list)                                                                 \
    for (size_t item##_index = 0, item##_goes_on = 1;                                              \
         item##_goes_on && item##_index < (list)->count; item##_index++)                           \
        for (type * (item) = (item##_goes_on = 0, (list)->items[item##_index]); !item##_goes_on;   \
             item##_goes_on = 1)
