/* Every event there has been, by name and by id. Ids are dense, from 0, and never reused. */
#pragma once

#include "base/limits.h"
#include "kinds/event.h"

/* Room for any event's name. */
struct sdei_full_name {
    char text[SDEI_MAX_NAME + 1];
    size_t length;
};

/* Concatenates the three parts. A result longer than SDEI_MAX_NAME is SDE_EINVAL. */
struct sdei_status sdei_full_name_join(struct sdei_full_name *name, const char *first,
                                       const char *second, const char *third);

/* The caller of these two holds the registry lock. For an unknown name, the first returns NULL and
 * the second creates a placeholder. */
struct sdei_event *sdei_catalog_find(const char *name, size_t length);
struct sdei_status sdei_catalog_intern(const char *name, size_t length, struct sdei_event **event);

enum {
    SDEI_IDS_PER_PAGE = 2048,
};

/* The events by id. It is written under the registry lock, and any thread reads it with no lock.
 * Storing `count` publishes the events whose ids are below it. */
extern struct sdei_ids {
    _Atomic uint32_t count;
    struct sdei_event **pages[SDEI_MAX_EVENTS / SDEI_IDS_PER_PAGE];
} sdei_ids;

/* These three are lock-free and signal-safe. */
static inline uint32_t
sdei_catalog_count(void)
{
    return atomic_load_explicit(&sdei_ids.count, memory_order_acquire);
}

/* The id must be less than a value that sdei_catalog_count() has returned. */
static inline struct sdei_event *
sdei_catalog_at(uint32_t id)
{
    return sdei_ids.pages[id / SDEI_IDS_PER_PAGE][id % SDEI_IDS_PER_PAGE];
}

#define SDEI_NO_SUCH_ID ((struct sdei_status){SDE_ENOEVNT, "no event has this code"})

/* An unknown id gives NULL. */
static inline struct sdei_event *
sdei_catalog_get(uint32_t id)
{
    return id < sdei_catalog_count() ? sdei_catalog_at(id) : NULL;
}
