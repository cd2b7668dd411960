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

    return status.code == SDE_OK ? sdei_set_add(set, sdei_metric_obtain(&set->source), size,
                                                key_size, element, type_id)
                                 : status;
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
    struct sdei_metric *metric = sdei_metric_obtain(&set->source);
    struct sdei_multiset *contents = sdei_set_lock(set);
    uint64_t before = contents->total;

    sdei_multiset_remove(contents, &key);
    sdei_set_show_change(metric, contents->total - before);
    sdei_set_unlock(set);
    return SDEI_OK;
}

static void
release_set(struct sdei_source *source)
{
    sdei_multiset_clear(sdei_set_lock((struct sdei_set *)source));
    sdei_set_unlock((struct sdei_set *)source);
}

static void
clear_set(struct sdei_source *source)
{
    struct sdei_metric *metric = sdei_metric_obtain(source);

    sdei_multiset_clear(sdei_set_lock((struct sdei_set *)source));
    sdei_set_show_emptied(metric);
    sdei_set_unlock((struct sdei_set *)source);
}

static bool
open_set(struct sdei_source *source, const void *details, bool is_revival)
{
    (void)details;
    release_set(source);
    return is_revival;
}

static void
close_set(struct sdei_source *source)
{
    struct sdei_set *set = (struct sdei_set *)source;
    struct sdei_metric *metric = sdei_metric_of(source);
    uint64_t total = sdei_set_lock(set)->total;

    if (metric) {
        SDEI_STORE(&metric->floor, SDEI_LOAD(&metric->value));
        set->largest_life = total > set->largest_life ? total : set->largest_life;
    }
    sdei_set_unlock(set);
}

/* It cannot take the set's lock, and need not: nothing changes a set that has no metric. */
static void
show_set(struct sdei_source *source, struct sdei_metric *metric, enum sdei_showing showing)
{
    struct sdei_set *set = (struct sdei_set *)source;

    if (showing != SDEI_SHOW_INHERITED)
        return;
    set->largest_life = 0;
    SDEI_STORE(&metric->value, set->contents.total);
    SDEI_STORE(&metric->inherited, set->contents.total);
    SDEI_STORE(&metric->floor, set->contents.total);
}

/* Of keys with the same count, the first in the table comes first. */
static void
copy_top_keys(const struct sdei_multiset *contents, struct sdei_top_counts *top)
{
    bool is_filled[SDEI_TOP_COUNTS] = {0};

    for (size_t i = 0; i < contents->capacity; i++) {
        uint64_t count = sdei_place_count(&contents->places[i]);
        size_t rank = 0;

        while (rank < SDEI_TOP_COUNTS && (is_filled[rank] || top->counts[rank] != count))
            rank++;
        if (!count || rank == SDEI_TOP_COUNTS)
            continue;

        struct sdei_element element = sdei_place_element(&contents->places[i]);

        is_filled[rank] = true;
        top->keys[rank].type_id = element.type_id;
        top->keys[rank].size = element.key_size;
        memcpy(top->keys[rank].bytes, element.bytes,
               element.key_size < SDEI_KEY_BYTES ? element.key_size : SDEI_KEY_BYTES);
    }
}

/* It scans the whole set, so it is left for the end. Of several lives, the largest is shown. */
static void
refresh_top_counts(struct sdei_source *source, bool is_final)
{
    struct sdei_set *set = (struct sdei_set *)source;
    struct sdei_metric *metric = sdei_metric_of(source);

    if (!is_final || !metric || !sdei_lock_is_in_reach(&set->lock))
        return;

    const struct sdei_multiset *contents = sdei_set_lock(set);
    struct sdei_top_counts *top = contents->total > set->largest_life
                                      ? sdei_arena_alloc(SDEI_BLOCK_TOP_COUNTS, sizeof *top)
                                      : NULL;

    if (top) {
        top->distinct = contents->distinct;
        sdei_multiset_highest_counts(contents, top->counts, SDEI_TOP_COUNTS);
        copy_top_keys(contents, top);
        sdei_arena_push(&metric->attributes, &top->block);
    }
    if (contents->total && set->largest_life)
        sdei_metric_change_state(metric, SDEI_METRIC_ESTIMATE, 0);
    sdei_set_unlock(set);
}

const struct sdei_kind sdei_set_kind = {
    .name = "set",
    .number = SDE_KIND_SET,
    .size = sizeof(struct sdei_set),
    .items = "elements",
    .has_top_counts = true,
    .is_always_instant = true,
    .form = SDEI_FORM_SUM,
    .needs = SDEI_NEEDS_SAVING,
    .open = open_set,
    .close = close_set,
    .release = release_set,
    .copy_out = sdei_set_copy_out,
    .clear = clear_set,
    .show = show_set,
    .disown = sdei_metric_disown_items,
    .refresh = refresh_top_counts,
};
