#include "registry/catalog.h"

#include <string.h>

#include "base/memory.h"
#include "base/table.h"

static struct sdei_table by_name; /* protected by the registry lock */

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

struct name {
    const char *text;
    size_t length;
};

static bool
has_name(const void *record, const void *key)
{
    const struct sdei_event *event = record;
    const struct name *name = key;

    return !strncmp(event->name, name->text, name->length) && !event->name[name->length];
}

struct sdei_event *
sdei_catalog_find(const char *name, size_t length)
{
    return sdei_table_find(&by_name, sdei_hash(name, length), has_name,
                           &(struct name){name, length});
}

struct sdei_status
sdei_catalog_intern(const char *name, size_t length, struct sdei_event **event)
{
    uint32_t hash = sdei_hash(name, length), id = SDEI_LOAD(&sdei_ids.count);

    *event = sdei_table_find(&by_name, hash, has_name, &(struct name){name, length});
    if (*event)
        return SDEI_OK;
    if (id == SDEI_MAX_EVENTS)
        return (struct sdei_status){SDE_ENOMEM, "there are 4194304 event names already"};

    struct sdei_event ***page = &sdei_ids.pages[id / SDEI_IDS_PER_PAGE];

    if (!*page)
        *page = sdei_alloc_forever(SDEI_IDS_PER_PAGE * sizeof(void *));
    if (!*page || !sdei_table_reserve(&by_name))
        return SDEI_NO_MEMORY;
    *event = sdei_alloc_forever(sizeof **event + length + 1);
    if (!*event)
        return SDEI_NO_MEMORY;

    memcpy((*event)->name, name, length);
    (*event)->id = id;
    (*page)[id % SDEI_IDS_PER_PAGE] = *event;
    /* Pairs with the acquire in sdei_catalog_count(): whoever sees the id sees the event. */
    atomic_store_explicit(&sdei_ids.count, id + 1, memory_order_release);
    /* This comes last, so that a fork's child never finds a name that has no id. */
    sdei_table_insert(&by_name, hash, *event);
    return SDEI_OK;
}
