#include "kinds/set.h"

#include "base/limits.h"

struct sdei_multiset *
sdei_set_lock(const struct sdei_event *event)
{
    sdei_spin_lock(sdei_set_lock_of(event));
    return &((struct sdei_set *)sdei_event_find_source(event, &sdei_set_kind))->contents;
}

void
sdei_set_unlock(const struct sdei_event *event)
{
    sdei_spin_unlock(sdei_set_lock_of(event));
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
        status = sdei_multiset_add(contents, &key, (uint32_t)size);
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
