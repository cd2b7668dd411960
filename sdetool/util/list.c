#include "util/list.h"

#include <stdlib.h>
#include <string.h>

#include "util/memory.h"

void
list_add(struct list *list, const void *item)
{
    list->items = array_grown(list->items, list->count, sizeof(void *));
    list->items[list->count++] = (void *)item;
}

void
list_remove(struct list *list, const void *item)
{
    size_t place = --list->count;

    while (list->items[place] != item)
        place--;
    memmove(&list->items[place], &list->items[place + 1], (list->count - place) * sizeof(void *));
}

static int
compare_through(const void *left, const void *right, void *compare)
{
    return (*(int (**)(const void *, const void *))compare)(*(void *const *)left,
                                                            *(void *const *)right);
}

void
list_sort(struct list *list, int (*compare)(const void *, const void *))
{
    size_t sorted = 1;

    while (sorted < list->count && compare(list->items[sorted - 1], list->items[sorted]) <= 0)
        sorted++;
    if (sorted < list->count)
        qsort_r(list->items, list->count, sizeof(void *), compare_through, &compare);
}

void
list_clear(struct list *list, void (*release)(void *))
{
    for (size_t i = 0; release && i < list->count; i++)
        release(list->items[i]);
    free(list->items);
    *list = (struct list){0};
}
