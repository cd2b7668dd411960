#include "registry/catalog.h"

#include <string.h>

#include "base/memory.h"
#include "registry/names.h"

/* Guarded by the registry lock. */
static struct sdei_names by_name = {.name_offset = offsetof(struct sdei_event, name)};

struct sdei_ids sdei_ids;

struct sdei_status
sdei_full_name_join(struct sdei_full_name *name, const char *first, const char *second,
                    const char *third)
{
    const char *parts[] = {first, second, third};

    name->length = 0;
    for (size_t i = 0; i < SDEI_COUNT_OF(parts); i++) {
        size_t length = strnlen(parts[i], sizeof name->text);

        if (name->length + length > SDEI_MAX_NAME)
            return SDEI_INVALID("the name is longer than 4095 bytes");
        memcpy(name->text + name->length, parts[i], length);
        name->length += length;
    }
    name->text[name->length] = '\0';
    return SDEI_OK;
}

struct sdei_event *
sdei_catalog_find(const char *name, size_t length)
{
    return sdei_names_find(&by_name, sdei_name_of(name, length));
}

struct sdei_status
sdei_catalog_intern(const char *name, size_t length, struct sdei_event **event)
{
    struct sdei_name key = sdei_name_of(name, length);
    uint32_t id = SDEI_LOAD(&sdei_ids.count);

    *event = sdei_names_find(&by_name, key);
    if (*event)
        return SDEI_OK;
    if (id == SDEI_MAX_EVENTS)
        return (struct sdei_status){SDE_ENOMEM, "there are 4194304 event names already"};

    struct sdei_event ***page = &sdei_ids.pages[id / SDEI_IDS_PER_PAGE];

    if (!*page)
        *page = sdei_keep(SDEI_IDS_PER_PAGE * sizeof(void *));
    if (!*page || !sdei_names_reserve(&by_name))
        return SDEI_NO_MEMORY;
    *event = sdei_keep(sizeof **event + length + 1);
    if (!*event)
        return SDEI_NO_MEMORY;

    memcpy((*event)->name, name, length);
    (*event)->id = id;
    (*page)[id % SDEI_IDS_PER_PAGE] = *event;
    sdei_names_insert(&by_name, key, *event);
    /* Pairs with the acquire in sdei_catalog_count(): whoever sees the id sees the event. */
    atomic_store_explicit(&sdei_ids.count, id + 1, memory_order_release);
    return SDEI_OK;
}
