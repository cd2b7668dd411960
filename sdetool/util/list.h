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

/* Takes out an item that is there, and keeps the others in order. */
void list_remove(struct list *list, const void *item);

/* Frees each item with `release`, unless that is NULL. */
void list_clear(struct list *list, void (*release)(void *));

/* For a comparator. */
#define ORDER(left, right) (((left) > (right)) - ((left) < (right)))

#define FOR_EACH(type, item, list)                                                                 \
    for (size_t item##_index = 0, item##_goes_on = 1;                                              \
         item##_goes_on && item##_index < (list)->count; item##_index++)                           \
        for (type * (item) = (item##_goes_on = 0, (list)->items[item##_index]); !item##_goes_on;   \
             item##_goes_on = 1)
