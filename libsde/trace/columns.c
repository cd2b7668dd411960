#include "trace/columns.h"

#include "base/memory.h"
#include "registry/selection.h"

enum {
    FIRST_CAPACITY = 8,
};

struct place {
    const struct sdei_counter *counter;
    size_t index;
};

static bool
is_place_of(const void *place, const void *counter)
{
    return ((const struct place *)place)->counter == counter;
}

/* Returns a longer copy of an array, having freed that; or NULL. */
static void *
lengthen(void *array, size_t bytes, size_t new_bytes)
{
    void *longer = sdei_alloc_zeroed(new_bytes);

    if (longer && array) {
        memcpy(longer, array, bytes);
        sdei_free(array, bytes);
    }
    return longer;
}

static struct sdei_column *
obtain_column(struct sdei_columns *columns, struct sdei_counter *counter)
{
    uint32_t hash = sdei_hash_word((uintptr_t)counter);
    struct place *place = sdei_table_find(&columns->places, hash, is_place_of, counter);

    if (place)
        return &columns->all[place->index];
    if (columns->count == columns->capacity) {
        size_t capacity = columns->capacity ? 2 * columns->capacity : FIRST_CAPACITY;
        struct sdei_column *all =
            lengthen(columns->all, columns->capacity * sizeof *all, capacity * sizeof *all);

        if (!all)
            return NULL;
        columns->all = all;
        columns->capacity = capacity;
    }
    if (!sdei_table_reserve(&columns->places) || !(place = sdei_alloc_forever(sizeof *place)))
        return NULL;
    *place = (struct place){counter, columns->count};
    sdei_table_insert(&columns->places, hash, place);
    columns->all[columns->count].counter = counter;
    return &columns->all[columns->count++];
}

/* A region's own counters are in the tree already. */
static bool
is_wanted(const struct sdei_counter *counter)
{
    const struct sdei_event *event = counter->source.event;

    return event && !atomic_load(&event->parent) && sdei_selection_may_have(event);
}

bool
sdei_columns_update(struct sdei_columns *columns, const struct sdei_thread *thread)
{
    const struct sdei_shard *newest = atomic_load(&thread->held);

    for (const struct sdei_shard *shard = newest; shard && shard != columns->newest;
         shard = (const struct sdei_shard *)shard->link.next) {
        const struct sdei_cell *cell = (const struct sdei_cell *)shard;

        if (!shard->is_cell || !is_wanted(sdei_counter_of(cell)))
            continue;

        struct sdei_column *column = obtain_column(columns, sdei_counter_of(cell));

        if (!column)
            return false;
        column->cell = cell;
        column->origin = atomic_load(&cell->at_adoption);
    }
    columns->newest = newest;
    return true;
}

bool
sdei_columns_fit(const struct sdei_columns *columns, uint64_t **words, size_t *capacity)
{
    uint64_t *longer = *capacity < columns->count ? lengthen(*words, *capacity * sizeof **words,
                                                             columns->capacity * sizeof **words)
                                                  : NULL;

    if (longer) {
        *words = longer;
        *capacity = columns->capacity;
    }
    return *capacity >= columns->count;
}

void
sdei_columns_forget_cells(struct sdei_columns *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        columns->all[i].cell = NULL;
    columns->newest = NULL;
}
