/* Counting sets: a multiset behind a lock. Their definition has no details. */
#pragma once

#include "kinds/event.h"
#include "kinds/multiset.h"

extern const struct sdei_kind sdei_set_kind;

struct sdei_status sdei_set_insert(struct sdei_event *event, size_t size, size_t key_size,
                                   const void *element, uint32_t type_id);
struct sdei_status sdei_set_remove(struct sdei_event *event, size_t key_size, const void *element,
                                   uint32_t type_id);

/* Gives the caller the contents of an event that is or was a set, until it unlocks them. */
struct sdei_multiset *sdei_set_lock(const struct sdei_event *event);
void sdei_set_unlock(const struct sdei_event *event);
