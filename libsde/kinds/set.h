/* Counting sets: a multiset behind a lock. Their definition has no details. */
#pragma once

#include "base/lock.h"
#include "kinds/event.h"
#include "kinds/multiset.h"

struct sdei_set {
    struct sdei_source source;
    struct sdei_lock lock;
    struct sdei_multiset contents; /* guarded by the lock */
};

extern const struct sdei_kind sdei_set_kind;

/* The usual insertion: an 8-byte key that is there already. Returns false, having done nothing,
 * for any other. */
static inline __attribute__((always_inline)) bool
sdei_set_count_word(const struct sdei_event *event, const void *element, uint32_t type_id)
{
    struct sdei_set *set = (struct sdei_set *)sdei_event_source_if(event, &sdei_set_kind);
    struct sdei_key key = sdei_key_of(element, sizeof(uint64_t), type_id);

    if (SDEI_UNLIKELY(!set || !SDEI_LOAD(&event->is_enabled) ||
                      !sdei_try_lock(&set->lock, SDEI_RANK_COLLECTION)))
        return false;

    bool is_counted = sdei_multiset_count_again(&set->contents, &key);

    sdei_unlock(&set->lock, SDEI_RANK_COLLECTION);
    return is_counted;
}

struct sdei_status sdei_set_insert(struct sdei_event *event, size_t size, size_t key_size,
                                   const void *element, uint32_t type_id);
struct sdei_status sdei_set_remove(struct sdei_event *event, size_t key_size, const void *element,
                                   uint32_t type_id);

/* Gives the caller the contents of an event that is or was a set, until it unlocks them. */
struct sdei_multiset *sdei_set_lock(const struct sdei_event *event);
void sdei_set_unlock(const struct sdei_event *event);

/* Shows each element of one moment to `visit`, with no lock held. With `should_empty`, the set is
 * emptied at that moment. Returns false, leaving the elements in the set, if memory is out or
 * `visit` returns false. */
typedef bool sdei_element_visitor(const struct sdei_element *element, void *context);
bool sdei_set_visit(const struct sdei_event *event, bool should_empty, sdei_element_visitor *visit,
                    void *context);
