#include "kinds/set.h"

#include "base/limits.h"
#include "base/memory.h"

static struct sdei_set *
set_of(const struct sdei_event *event)
{
    return (struct sdei_set *)sdei_event_find_source(event, &sdei_set_kind);
}

struct sdei_multiset *
sdei_set_lock(const struct sdei_event *event)
{
    struct sdei_set *set = set_of(event);

    if (sdei_lock(&set->lock, SDEI_RANK_COLLECTION))
        sdei_multiset_repair(&set->contents);
    return &set->contents;
}

void
sdei_set_unlock(const struct sdei_event *event)
{
    sdei_unlock(&set_of(event)->lock, SDEI_RANK_COLLECTION);
}

static struct sdei_status
check_element(const struct sdei_event *event, size_t size, size_t key_size, const void *element)
{
    if (!sdei_event_source_if(event, &sdei_set_kind))
        return SDEI_INVALID("not a counting set");
    if (!element)
        return SDEI_INVALID("the element is NULL");
    if (key_size > size)
        return SDEI_INVALID("the key is larger than the element");
    if (size > SDEI_MAX_ELEMENT)
        return SDEI_INVALID("the element is larger than 16 MiB");
    return SDEI_OK;
}

struct sdei_status
sdei_set_insert(struct sdei_event *event, size_t size, size_t key_size, const void *element,
                uint32_t type_id)
{
    if (!atomic_load(&event->is_enabled))
        return SDEI_OK;

    struct sdei_status status = check_element(event, size, key_size, element);

    if (status.code != SDE_OK)
        return status;

    struct sdei_key key = sdei_key_of(element, (uint32_t)key_size, type_id);
    struct sdei_multiset *contents = sdei_set_lock(event);

    if (!sdei_multiset_count_again(contents, &key))
        status = sdei_multiset_add(contents, &key, (uint32_t)size, 1);
    sdei_set_unlock(event);
    return status;
}

struct sdei_status
sdei_set_remove(struct sdei_event *event, size_t key_size, const void *element, uint32_t type_id)
{
    if (!atomic_load(&event->is_enabled))
        return SDEI_OK;

    struct sdei_status status = check_element(event, key_size, key_size, element);

    if (status.code != SDE_OK)
        return status;

    struct sdei_key key = sdei_key_of(element, (uint32_t)key_size, type_id);

    sdei_multiset_remove(sdei_set_lock(event), &key);
    sdei_set_unlock(event);
    return SDEI_OK;
}

static bool
visit_each(const struct sdei_element *elements, size_t count, sdei_element_visitor *visit,
           void *context)
{
    for (size_t i = 0; i < count; i++)
        if (elements[i].count && !visit(&elements[i], context))
            return false;
    return true;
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

static bool
visit_copy(const struct sdei_event *event, sdei_element_visitor *visit, void *context)
{
    const struct sdei_multiset *contents = sdei_set_lock(event);
    size_t count = contents->distinct, bytes;
    struct sdei_element *copies = copy_elements(contents, &bytes);

    sdei_set_unlock(event);

    bool is_done = copies && visit_each(copies, count, visit, context);

    sdei_free(copies, bytes);
    return is_done;
}

static bool
insert_again(const struct sdei_element *element, void *context)
{
    struct sdei_multiset *contents = context;
    struct sdei_key key = sdei_element_key(element);
    struct sdei_element *known = sdei_multiset_find(contents, &key);

    if (known) {
        known->count += element->count;
        contents->total += element->count;
    } else {
        sdei_multiset_add(contents, &key, element->size, element->count);
    }
    return true;
}

static bool
visit_and_empty(const struct sdei_event *event, sdei_element_visitor *visit, void *context)
{
    struct sdei_multiset taken =
        sdei_multiset_exchange(sdei_set_lock(event), (struct sdei_multiset){0});

    sdei_set_unlock(event);

    bool is_done = visit_each(taken.places, taken.capacity, visit, context);

    if (!is_done) { /* put them back, and then the few that were inserted meanwhile */
        struct sdei_multiset *contents = sdei_set_lock(event);

        taken = sdei_multiset_exchange(contents, taken);
        visit_each(taken.places, taken.capacity, insert_again, contents);
        sdei_set_unlock(event);
    }
    sdei_multiset_clear(&taken);
    return is_done;
}

bool
sdei_set_visit(const struct sdei_event *event, bool should_empty, sdei_element_visitor *visit,
               void *context)
{
    return (should_empty ? visit_and_empty : visit_copy)(event, visit, context);
}

static void
empty_set(struct sdei_event *event, struct sdei_source *source)
{
    (void)source;
    sdei_multiset_clear(sdei_set_lock(event));
    sdei_set_unlock(event);
}

static bool
open_set(struct sdei_event *event, struct sdei_source *source, const void *details, bool is_revival)
{
    (void)details;
    empty_set(event, source);
    return is_revival;
}

const struct sdei_kind sdei_set_kind = {
    .size = sizeof(struct sdei_set),
    .is_always_instant = true,
    .open = open_set,
    .release = empty_set,
};
