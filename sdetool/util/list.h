/* A growing array of pointers. */
#pragma once

#include <stddef.h>

/* A zeroed list is empty. */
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
