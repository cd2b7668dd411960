/* Counting sets. Each is a multiset with a lock. A set's struct sdei_definition needs no
 * details. */
#pragma once

#include "kinds/metric.h"
#include "kinds/multiset.h"

struct sdei_set {
    struct sdei_source source;
    struct sdei_lock lock;
    struct sdei_multiset contents; /* any thread reads and writes it, under `lock` */
    uint64_t largest_life;         /* the highest total that it had at a removal; under `lock` */
};

extern const struct sdei_kind sdei_set_kind;

/* The event's present source if that is a set, or NULL. */
static inline struct sdei_set *
sdei_as_set(const struct sdei_event *event)
{
    return (struct sdei_set *)sdei_event_source_if(event, &sdei_set_kind);
}

/* Locks the set and returns its contents, which the caller may use until sdei_set_unlock(). */
struct sdei_multiset *sdei_set_lock(struct sdei_set *set);

static inline void
sdei_set_unlock(struct sdei_set *set)
{
    sdei_unlock(&set->lock, SDEI_RANK_COLLECTION);
}

/* These keep the set's metric, which may be NULL, in step with its contents. The caller holds the
 * set's lock. The metric is the total over all the set's lives. Its `floor` is what emptying takes
 * it back to: the elements of earlier lives, and those that were there at the fork. */
static inline void
sdei_set_show_change(struct sdei_metric *metric, uint64_t change)
{
    if (metric)
        SDEI_STORE(&metric->value, SDEI_LOAD(&metric->value) + change);
}

static inline void
sdei_set_show_emptied(struct sdei_metric *metric)
{
    if (metric)
        SDEI_STORE(&metric->value, SDEI_LOAD(&metric->floor));
}

/* Inserts an element that has been checked. It is always inlined, so that a caller with a constant
 * `key_size` gets a fast copy. */
static SDEI_ALWAYS_INLINE struct sdei_status
sdei_set_add(struct sdei_set *set, struct sdei_metric *metric, size_t size, size_t key_size,
             const void *element, uint32_t type_id)
{
    struct sdei_key key = sdei_key_of(element, (uint32_t)key_size, type_id);

    sdei_multiset_prefetch(&set->contents, &key);
    if (SDEI_UNLIKELY(!sdei_try_lock(&set->lock, SDEI_RANK_COLLECTION)))
        sdei_set_lock(set);

    struct sdei_status status = sdei_multiset_insert(&set->contents, &key, (uint32_t)size, 1);

    sdei_set_show_change(metric, status.code == SDE_OK);
    sdei_set_unlock(set);
    return status;
}

struct sdei_status sdei_set_insert(struct sdei_event *event, size_t size, size_t key_size,
                                   const void *element, uint32_t type_id);
struct sdei_status sdei_set_remove(struct sdei_event *event, size_t key_size, const void *element,
                                   uint32_t type_id);

/* The `copy_out` operation of sdei_set_kind, from set_list.c. */
void *sdei_set_copy_out(struct sdei_source *source, bool is_take, uint64_t *length);
