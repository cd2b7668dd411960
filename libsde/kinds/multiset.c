#include "kinds/multiset.h"

#include <string.h>

#include "base/budget.h"
#include "base/fork.h"
#include "base/memory.h"

enum {
    SMALLEST_CAPACITY = 8,
};

/* The count is stored last, since a count above 0 says that the place is in use. A fork's child
 * then never finds a half-written element. */
static void
fill(struct sdei_element *place, struct sdei_element element)
{
    uint64_t count = element.count;

    element.count = 0;
    *place = element;
    SDEI_IN_ORDER();
    place->count = count;
    SDEI_IN_ORDER();
}

static void
place(const struct sdei_multiset *set, const struct sdei_element *element)
{
    size_t i = element->hash;

    while (set->places[i & (set->capacity - 1)].count)
        i++;
    fill(&set->places[i & (set->capacity - 1)], *element);
}

static void
finish_switch(struct sdei_multiset *set)
{
    /* These two are atomic for sdei_multiset_prefetch(), which reads them with no lock. */
    __atomic_store_n(&set->places, set->next_places, __ATOMIC_RELAXED);
    __atomic_store_n(&set->capacity, set->next_capacity, __ATOMIC_RELAXED);
    SDEI_IN_ORDER();
    set->is_switching = false;
    SDEI_IN_ORDER();
}

struct sdei_multiset
sdei_multiset_exchange(struct sdei_multiset *set, struct sdei_multiset next)
{
    struct sdei_multiset old = *set;

    set->next_places = next.places;
    set->next_capacity = next.capacity;
    SDEI_IN_ORDER();
    set->is_switching = true;
    SDEI_IN_ORDER();
    finish_switch(set);
    set->distinct = next.distinct;
    set->total = next.total;
    return old;
}

static struct sdei_status
resize(struct sdei_multiset *set, size_t capacity)
{
    struct sdei_multiset next = *set;
    void *places;
    struct sdei_status status =
        sdei_budget_alloc(capacity * sizeof *set->places, sdei_alloc_zeroed, &places);

    if (!places)
        return status;
    next.places = places;
    next.capacity = capacity;
    for (size_t i = 0; i < set->capacity; i++)
        if (set->places[i].count)
            place(&next, &set->places[i]);

    struct sdei_multiset old = sdei_multiset_exchange(set, next);

    sdei_budget_free(old.places, old.capacity * sizeof *old.places);
    return SDEI_OK;
}

struct sdei_status
sdei_multiset_add(struct sdei_multiset *set, struct sdei_key key, uint32_t size, uint64_t count)
{
    struct sdei_element element = {count, key.hash, key.type_id, key.size, size, {{0}}};
    struct sdei_status status = SDEI_OK;
    void *bytes = element.small;

    if (set->distinct >= set->capacity / 4 * 3)
        status = resize(set, set->capacity ? set->capacity * 2 : SMALLEST_CAPACITY);
    if (status.code == SDE_OK && size > sizeof element.small) {
        status = sdei_budget_alloc(size, sdei_alloc, &bytes);
        element.large = bytes;
    }
    if (status.code != SDE_OK)
        return status;
    memcpy(bytes, key.bytes, size);
    place(set, &element);
    set->distinct++;
    set->total += count;
    return SDEI_OK;
}

static void
free_bytes(const struct sdei_element *element)
{
    if (sdei_element_is_large(element))
        sdei_budget_free(element->large, element->size);
}

/* Moves later elements back over the hole, so that no tombstone is needed. */
static void
close_hole(const struct sdei_multiset *set, size_t hole)
{
    size_t mask = set->capacity - 1;

    for (size_t i = (hole + 1) & mask; set->places[i].count; i = (i + 1) & mask) {
        if (((i - set->places[i].hash) & mask) >= ((i - hole) & mask)) {
            fill(&set->places[hole], set->places[i]);
            set->places[i].count = 0;
            SDEI_IN_ORDER();
            hole = i;
        }
    }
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
    SDEI_IN_ORDER();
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
    struct sdei_multiset old = sdei_multiset_exchange(set, (struct sdei_multiset){0});

    for (size_t i = 0; i < old.capacity; i++)
        if (old.places[i].count)
            free_bytes(&old.places[i]);
    sdei_budget_free(old.places, old.capacity * sizeof *old.places);
}

/* A removal that a fork interrupted may have left a hole in a probe sequence, or one element in two
 * places. Taking each element out and inserting it again, starting after an empty place, mends
 * both. */
void
sdei_multiset_repair(struct sdei_multiset *set)
{
    size_t empty = 0;

    if (set->is_switching)
        finish_switch(set);
    while (empty < set->capacity && set->places[empty].count)
        empty++;
    for (size_t i = 1; i < set->capacity; i++) {
        struct sdei_element *from = &set->places[(empty + i) & (set->capacity - 1)];
        struct sdei_element element = *from;

        if (!element.count)
            continue;

        struct sdei_key key = sdei_element_key(&element);

        from->count = 0;
        if (!sdei_multiset_find(set, &key))
            place(set, &element);
    }
    set->distinct = set->total = 0;
    for (size_t i = 0; i < set->capacity; i++) {
        set->distinct += set->places[i].count != 0;
        set->total += set->places[i].count;
    }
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
