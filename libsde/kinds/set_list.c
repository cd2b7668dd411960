/* Copying a counting set into the linked list that PAPI's tools get. The nodes come from the host's
 * malloc, which must not run under the set's lock, so the elements are first copied or moved out.
 */
#include <stdlib.h>

#include "base/memory.h"
#include "kinds/set.h"

static void
free_list(cset_list_object_t *list)
{
    for (cset_list_object_t *next; list; list = next) {
        next = list->next;
        free(list->ptr);
        free(list);
    }
}

static bool
prepend_node(cset_list_object_t **list, const struct sdei_place *place)
{
    struct sdei_element element = sdei_place_element(place);
    uint64_t count = sdei_place_count(place);
    cset_list_object_t *node = sdei_alloc_for_caller(sizeof *node);
    void *copy = node ? sdei_alloc_for_caller(element.size) : NULL;

    if (!copy) {
        free(node);
        return false;
    }
    *node = (cset_list_object_t){
        .count = count < UINT32_MAX ? (uint32_t)count : UINT32_MAX,
        .type_id = element.type_id,
        .type_size = element.size,
        .ptr = memcpy(copy, element.bytes, element.size),
        .next = *list,
    };
    *list = node;
    return true;
}

/* Skips empty places. Returns NULL if memory is out. */
static cset_list_object_t *
make_list(const struct sdei_place *places, size_t count)
{
    cset_list_object_t *list = NULL;

    for (size_t i = 0; i < count; i++) {
        if (places[i].head && !prepend_node(&list, &places[i])) {
            free_list(list);
            return NULL;
        }
    }
    return list;
}

static size_t
room_for_box(const struct sdei_place *place)
{
    size_t step = _Alignof(struct sdei_box);

    return sdei_place_has_box(place) ? (sdei_box_bytes(place->box) + step - 1) / step * step : 0;
}

/* Copies the places that are in use into one block, with their boxes after them. */
static struct sdei_place *
copy_places(const struct sdei_multiset *contents, size_t *bytes)
{
    *bytes = contents->distinct * sizeof(struct sdei_place);
    for (size_t i = 0; i < contents->capacity; i++)
        *bytes += room_for_box(&contents->places[i]);

    struct sdei_place *copies = sdei_alloc(*bytes), *next = copies;
    unsigned char *space = copies ? (unsigned char *)(copies + contents->distinct) : NULL;

    for (size_t i = 0; copies && i < contents->capacity; i++) {
        if (!contents->places[i].head)
            continue;
        *next = contents->places[i];
        if (sdei_place_has_box(next))
            next->box = memcpy(space, next->box, sdei_box_bytes(next->box));
        space += room_for_box(next++);
    }
    return copies;
}

static cset_list_object_t *
list_copy(struct sdei_set *set)
{
    const struct sdei_multiset *contents = sdei_set_lock(set);
    size_t count = contents->distinct, bytes;
    struct sdei_place *copies = copy_places(contents, &bytes);

    sdei_set_unlock(set);

    cset_list_object_t *list = copies ? make_list(copies, count) : NULL;

    sdei_free(copies, bytes);
    return list;
}

static void
insert_again(struct sdei_multiset *contents, const struct sdei_place *place)
{
    struct sdei_key key = sdei_place_key(place);

    sdei_multiset_insert(contents, &key, sdei_place_element(place).size, sdei_place_count(place));
}

static cset_list_object_t *
list_and_empty(struct sdei_set *set)
{
    struct sdei_metric *metric = sdei_metric_obtain(&set->source);
    struct sdei_multiset taken =
        sdei_multiset_exchange(sdei_set_lock(set), (struct sdei_multiset){0});

    sdei_set_show_emptied(metric);
    sdei_set_unlock(set);

    cset_list_object_t *list = make_list(taken.places, taken.capacity);

    /* There was no memory for the list. Swap the old contents back so that nothing is lost, and add
     * to them whatever other threads have inserted meanwhile. */
    if (!list && taken.distinct) {
        struct sdei_multiset *contents = sdei_set_lock(set);

        sdei_set_show_change(metric, taken.total);
        taken = sdei_multiset_exchange(contents, taken);
        for (size_t i = 0; i < taken.capacity; i++)
            if (taken.places[i].head)
                insert_again(contents, &taken.places[i]);
        sdei_set_unlock(set);
    }
    sdei_multiset_clear(&taken);
    return list;
}

void *
sdei_set_copy_out(struct sdei_source *source, bool is_take, uint64_t *length)
{
    (void)length;
    return (is_take ? list_and_empty : list_copy)((struct sdei_set *)source);
}
