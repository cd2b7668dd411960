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
prepend_node(cset_list_object_t **list, const struct sdei_element *element)
{
    cset_list_object_t *node = sdei_alloc_for_caller(sizeof *node);
    void *copy = node ? sdei_alloc_for_caller(element->size) : NULL;

    if (!copy) {
        free(node);
        return false;
    }
    *node = (cset_list_object_t){
        .count = element->count < UINT32_MAX ? (uint32_t)element->count : UINT32_MAX,
        .type_id = element->type_id,
        .type_size = element->size,
        .ptr = memcpy(copy, sdei_element_bytes(element), element->size),
        .next = *list,
    };
    *list = node;
    return true;
}

/* Skips empty places. Returns NULL if memory is out. */
static cset_list_object_t *
make_list(const struct sdei_element *elements, size_t count)
{
    cset_list_object_t *list = NULL;

    for (size_t i = 0; i < count; i++) {
        if (elements[i].count && !prepend_node(&list, &elements[i])) {
            free_list(list);
            return NULL;
        }
    }
    return list;
}

/* Copies the elements into one block, with the bytes of the large ones after them. */
static struct sdei_element *
copy_elements(const struct sdei_multiset *contents, size_t *bytes)
{
    *bytes = contents->distinct * sizeof(struct sdei_element);
    for (size_t i = 0; i < contents->capacity; i++)
        if (contents->places[i].count && sdei_element_is_large(&contents->places[i]))
            *bytes += contents->places[i].size;

    struct sdei_element *copies = sdei_alloc(*bytes), *next = copies;
    unsigned char *space = copies ? (unsigned char *)(copies + contents->distinct) : NULL;

    for (size_t i = 0; copies && i < contents->capacity; i++) {
        if (!contents->places[i].count)
            continue;
        *next = contents->places[i];
        if (sdei_element_is_large(next)) {
            next->large = memcpy(space, next->large, next->size);
            space += next->size;
        }
        next++;
    }
    return copies;
}

static cset_list_object_t *
list_copy(struct sdei_set *set)
{
    const struct sdei_multiset *contents = sdei_set_lock(set);
    size_t count = contents->distinct, bytes;
    struct sdei_element *copies = copy_elements(contents, &bytes);

    sdei_set_unlock(set);

    cset_list_object_t *list = copies ? make_list(copies, count) : NULL;

    sdei_free(copies, bytes);
    return list;
}

static void
insert_again(struct sdei_multiset *contents, const struct sdei_element *element)
{
    struct sdei_key key = sdei_element_key(element);

    sdei_multiset_insert(contents, &key, element->size, element->count);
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
            if (taken.places[i].count)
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
