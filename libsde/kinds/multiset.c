#include "kinds/multiset.h"

#include <string.h>

#include "base/budget.h"
#include "base/fork.h"
#include "base/memory.h"

enum {
    SMALLEST_CAPACITY = 8,
};

/* The head is stored last, since it says that the place is in use. A fork's child then never finds
 * a half-written element. */
static void
fill(struct sdei_place *empty, struct sdei_place contents)
{
    empty->small = contents.small;
    SDEI_IN_ORDER();
    empty->head = contents.head;
    SDEI_IN_ORDER();
}

static void
put(const struct sdei_multiset *set, struct sdei_place contents, uint32_t hash)
{
    size_t i = hash;

    while (set->places[i & (set->capacity - 1)].head)
        i++;
    fill(&set->places[i & (set->capacity - 1)], contents);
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
        if (set->places[i].head)
            put(&next, set->places[i], sdei_place_key(&set->places[i]).hash);

    struct sdei_multiset old = sdei_multiset_exchange(set, next);

    sdei_budget_free(old.places, old.capacity * sizeof *old.places);
    return SDEI_OK;
}

static struct sdei_status
put_in_box(const struct sdei_key *key, uint32_t size, struct sdei_box **box)
{
    void *memory;
    struct sdei_status status = sdei_budget_alloc(sizeof **box + size, sdei_alloc, &memory);

    if ((*box = memory)) {
        **box = (struct sdei_box){key->hash, key->type_id, key->size, size};
        memcpy((*box)->bytes, key->bytes, size);
    }
    return status;
}

struct sdei_status
sdei_multiset_add(struct sdei_multiset *set, struct sdei_key key, uint32_t size, uint64_t count)
{
    bool is_small = size == key.size && sdei_key_small_tag(&key) != SDEI_NO_TAG;
    struct sdei_place contents = {
        .head = count << SDEI_TAG_BITS |
                (is_small ? sdei_key_small_tag(&key) : sdei_key_boxed_tag(&key)),
        .small = is_small ? sdei_key_as_small(&key) : 0};
    struct sdei_status status = SDEI_OK;

    if (set->distinct >= set->capacity / 4 * 3)
        status = resize(set, set->capacity ? set->capacity * 2 : SMALLEST_CAPACITY);
    if (status.code == SDE_OK && !is_small)
        status = put_in_box(&key, size, &contents.box);
    if (status.code != SDE_OK)
        return status;
    put(set, contents, key.hash);
    set->distinct++;
    set->total += count;
    return SDEI_OK;
}

static void
free_box(const struct sdei_place *place)
{
    if (sdei_place_has_box(place))
        sdei_budget_free(place->box, sdei_box_bytes(place->box));
}

/* Moves later elements back over the hole, so that no tombstone is needed. */
static void
close_hole(const struct sdei_multiset *set, size_t hole)
{
    size_t mask = set->capacity - 1;

    for (size_t i = (hole + 1) & mask; set->places[i].head; i = (i + 1) & mask) {
        if (((i - sdei_place_key(&set->places[i]).hash) & mask) >= ((i - hole) & mask)) {
            fill(&set->places[hole], set->places[i]);
            set->places[i].head = 0;
            SDEI_IN_ORDER();
            hole = i;
        }
    }
}

void
sdei_multiset_remove(struct sdei_multiset *set, const struct sdei_key *key)
{
    struct sdei_place *place = sdei_multiset_find(set, key);

    if (!place)
        return;

    struct sdei_place before = *place;

    set->total--;
    place->head = sdei_place_count(place) > 1 ? place->head - (1 << SDEI_TAG_BITS) : 0;
    if (place->head)
        return;
    SDEI_IN_ORDER();
    free_box(&before);
    close_hole(set, (size_t)(place - set->places));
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
        free_box(&old.places[i]);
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
    while (empty < set->capacity && set->places[empty].head)
        empty++;
    for (size_t i = 1; i < set->capacity; i++) {
        struct sdei_place *from = &set->places[(empty + i) & (set->capacity - 1)], taken = *from;

        if (!taken.head)
            continue;

        struct sdei_key key = sdei_place_key(&taken);

        from->head = 0;
        if (!sdei_multiset_find(set, &key))
            put(set, taken, key.hash);
    }
    set->distinct = set->total = 0;
    for (size_t i = 0; i < set->capacity; i++) {
        set->distinct += set->places[i].head != 0;
        set->total += sdei_place_count(&set->places[i]);
    }
}

void
sdei_multiset_highest_counts(const struct sdei_multiset *set, uint64_t *counts, size_t capacity)
{
    for (size_t rank = 0; rank < capacity; rank++)
        counts[rank] = 0;
    for (size_t i = 0; capacity && i < set->capacity; i++) {
        uint64_t count = sdei_place_count(&set->places[i]);
        size_t rank = capacity - 1;

        if (count <= counts[rank])
            continue;
        for (; rank > 0 && counts[rank - 1] < count; rank--)
            counts[rank] = counts[rank - 1];
        counts[rank] = count;
    }
}
