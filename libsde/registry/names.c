#include "registry/names.h"

#include <string.h>

#include "base/hash.h"
#include "base/memory.h"

/* Packed, as it is a good part of what an idle event costs. */
struct __attribute__((packed)) sdei_name_entry {
    uint32_t hash;
    char *record;
};

struct sdei_name
sdei_name_of(const char *text, size_t length)
{
    return (struct sdei_name){text, length, (uint32_t)XXH3_64bits(text, length)};
}

void *
sdei_names_find(const struct sdei_names *names, struct sdei_name name)
{
    size_t mask = names->capacity - 1;

    if (!names->entries)
        return NULL;
    for (size_t i = name.hash & mask; names->entries[i].record; i = (i + 1) & mask) {
        const char *known = names->entries[i].record + names->name_offset;

        if (names->entries[i].hash == name.hash && !strncmp(known, name.text, name.length) &&
            !known[name.length])
            return names->entries[i].record;
    }
    return NULL;
}

static void
place(struct sdei_name_entry *entries, size_t capacity, struct sdei_name_entry entry)
{
    size_t i = entry.hash & (capacity - 1);

    while (entries[i].record)
        i = (i + 1) & (capacity - 1);
    entries[i] = entry;
}

bool
sdei_names_reserve(struct sdei_names *names)
{
    if (names->count < names->capacity / 4 * 3)
        return true;

    size_t capacity = names->capacity ? names->capacity * 2 : 64;
    struct sdei_name_entry *entries = sdei_alloc_block(capacity * sizeof *entries);

    if (!entries)
        return false;
    memset(entries, 0, capacity * sizeof *entries);
    for (size_t i = 0; i < names->capacity; i++)
        if (names->entries[i].record)
            place(entries, capacity, names->entries[i]);
    sdei_free_block(names->entries, names->capacity * sizeof *entries);
    names->entries = entries;
    names->capacity = capacity;
    return true;
}

void
sdei_names_insert(struct sdei_names *names, struct sdei_name name, void *record)
{
    place(names->entries, names->capacity, (struct sdei_name_entry){name.hash, record});
    names->count++;
}
