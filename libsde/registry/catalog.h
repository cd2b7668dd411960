/* Every event there has been, by name and by id. Ids are dense, from 0, and never reused. */
#pragma once

#include "base/limits.h"
#include "kinds/event.h"

/* Room for any event's name. */
struct sdei_full_name {
    char text[SDEI_MAX_NAME + 1];
    size_t length;
};

/* Joins three parts. Too long a result is SDE_EINVAL. */
struct sdei_status sdei_full_name_join(struct sdei_full_name *name, const char *first,
                                       const char *second, const char *third);

/* The caller of these two holds the registry lock. An unknown name becomes a placeholder. */
struct sdei_event *sdei_catalog_find(const char *name, size_t length);
struct sdei_status sdei_catalog_intern(const char *name, size_t length, struct sdei_event **event);

/* These two are lock-free and signal-safe. An unknown id gives NULL. */
uint32_t sdei_catalog_count(void);
struct sdei_event *sdei_catalog_get(uint32_t id);
