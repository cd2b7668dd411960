#include "kinds/multiset.h"

#include <string.h>

#include "base/budget.h"

enum {
    SMALLEST_CAPACITY = 8,
};

static void
place(const struct sdei_multiset *set, const struct sdei_element *element)
{
    size_t i = element->hash;

    while (set->places[i & (set->capacity - 1)].count)
        i++;
    set->places[i & (set->capacity - 1)] = *element;
}

static struct sdei_status
resize(struct sdei_multiset *set, size_t capacity)
{
    struct sdei_multiset old = *set;
    void *places;
    struct sdei_status status = sdei_budget_alloc(capacity * sizeof *set->places, &places);

    if (!places)
        return status;
    set->places = memset(places, 0, capacity * sizeof *set->places);
    set->capacity = capacity;
    for (size_t i = 0; i < old.capacity; i++)
        if (old.places[i].count)
            place(set, &old.places[i]);
    sdei_budget_free(old.places, old.capacity * sizeof *old.places);
    return SDEI_OK;
}

struct sdei_status
sdei_multiset_add(struct sdei_multiset *set, const struct sdei_key *key, uint32_t size)
{
    struct sdei_element element = {1, key->hash, key->type_id, key->size, size, {{0}}};
    struct sdei_status status = SDEI_OK;
    void *bytes = element.small;

    if (set->distinct >= set->capacity / 4 * 3)
        status = resize(set, set->capacity ? set->capacity * 2 : SMALLEST_CAPACITY);
    if (status.code == SDE_OK && size > sizeof element.small) {
        status = sdei_budget_alloc(size, &bytes);
        element.large = bytes;
    }
    if (status.code != SDE_OK)
        return status;
    memcpy(bytes, key->bytes, size);
    place(set, &element);
    set->distinct++;
    set->total++;
    return SDEI_OK;
}

static void
free_bytes(const struct sdei_element *element)
{
    if (element->size > sizeof element->small)
        sdei_budget_free(element->large, element->size);
}

/* Moves later elements back over the hole, so that no tombstone is needed. */
static void
close_hole(const struct sdei_multiset *set, size_t hole)
{
    size_t mask = set->capacity - 1;

    for (size_t i = (hole + 1) & mask; set->places[i].count; i = (i + 1) & mask) {
        if (((i - set->places[i].hash) & mask) >= ((i - hole) & mask)) {
            set->places[hole] = set->places[i];
            hole = i;
        }
    }
    set->places[hole] = (struct sdei_element){0};
}

void
sdei_multiset_remove(struct sdei_multiset *set, const struct sdei_key *key)
{
    struct sdei_element *element = sdei_multiset_find(set, key);

    if (!element)
        return;
    set->total--;
    if (--element->count > 0)
        return;
    free_bytes(element);
    close_hole(set, (size_t)(element - set->places));
    set->distinct--;
    /* If this fails, the larger table still serves. */
    if (set->capacity > SMALLEST_CAPACITY * 16 && set->distinct < set->capacity / 16 &&
        sdei_budget_has_room(set->capacity / 4 * sizeof *set->places))
        resize(set, set->capacity / 4);
}

void
sdei_multiset_clear(struct sdei_multiset *set)
{
    for (size_t i = 0; i < set->capacity; i++)
        free_bytes(&set->places[i]);
    sdei_budget_free(set->places, set->capacity * sizeof *set->places);
    *set = (struct sdei_multiset){0};
}

void
sdei_multiset_highest_counts(const struct sdei_multiset *set, uint64_t *counts, size_t capacity)
{
    for (size_t rank = 0; rank < capacity; rank++)
        counts[rank] = 0;
    for (size_t i = 0; capacity && i < set->capacity; i++) {
        uint64_t count = set->places[i].count;
        size_t rank = capacity - 1;

        if (count <= counts[rank])
            continue;
        for (; rank > 0 && counts[rank - 1] < count; rank--)
            counts[rank] = counts[rank - 1];
        counts[rank] = count;
    }
}
