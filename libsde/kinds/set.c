#include "kinds/set.h"

#include "base/limits.h"

struct sdei_multiset *
sdei_set_lock(struct sdei_set *set)
{
    if (sdei_lock(&set->lock, SDEI_RANK_COLLECTION))
        sdei_multiset_repair(&set->contents);
    return &set->contents;
}

static struct sdei_status
check_element(const struct sdei_set *set, size_t size, size_t key_size, const void *element)
{
    if (!set)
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

    struct sdei_set *set = sdei_as_set(event);
    struct sdei_status status = check_element(set, size, key_size, element);

    if (status.code != SDE_OK)
        return status;

    struct sdei_key key = sdei_key_of(element, (uint32_t)key_size, type_id);
    struct sdei_multiset *contents = sdei_set_lock(set);

    if (!sdei_multiset_count_again(contents, &key))
        status = sdei_multiset_add(contents, &key, (uint32_t)size, 1);
    sdei_set_unlock(set);
    return status;
}

struct sdei_status
sdei_set_remove(struct sdei_event *event, size_t key_size, const void *element, uint32_t type_id)
{
    if (!atomic_load(&event->is_enabled))
        return SDEI_OK;

    struct sdei_set *set = sdei_as_set(event);
    struct sdei_status status = check_element(set, key_size, key_size, element);

    if (status.code != SDE_OK)
        return status;

    struct sdei_key key = sdei_key_of(element, (uint32_t)key_size, type_id);

    sdei_multiset_remove(sdei_set_lock(set), &key);
    sdei_set_unlock(set);
    return SDEI_OK;
}

static void
empty_set(struct sdei_source *source)
{
    sdei_multiset_clear(sdei_set_lock((struct sdei_set *)source));
    sdei_set_unlock((struct sdei_set *)source);
}

static bool
open_set(struct sdei_source *source, const void *details, bool is_revival)
{
    (void)details;
    empty_set(source);
    return is_revival;
}

const struct sdei_kind sdei_set_kind = {
    .name = "set",
    .number = SDE_KIND_SET,
    .size = sizeof(struct sdei_set),
    .items = "elements",
    .has_top_counts = true,
    .is_always_instant = true,
    .open = open_set,
    .release = empty_set,
    .copy_out = sdei_set_copy_out,
    .clear = empty_set,
};
