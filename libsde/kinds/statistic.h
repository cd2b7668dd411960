/* What the kinds of modifier share: each is one figure about its parent's source. */
#pragma once

#include "kinds/event.h"

/* Both are set under the registry lock, before the event goes live. */
struct sdei_statistic {
    struct sdei_source source;
    _Atomic(struct sdei_source *) subject;
    _Atomic int which; /* from the modifier's definition */
};

static inline bool
sdei_statistic_open(struct sdei_event *event, struct sdei_source *source, const void *details,
                    bool is_revival)
{
    struct sdei_statistic *statistic = (struct sdei_statistic *)source;

    atomic_store(&statistic->subject, atomic_load(&atomic_load(&event->parent)->source));
    atomic_store(&statistic->which, *(const int *)details);
    return is_revival;
}

static inline struct sdei_source *
sdei_statistic_subject(const struct sdei_source *source)
{
    return atomic_load(&((const struct sdei_statistic *)source)->subject);
}

static inline int
sdei_statistic_which(const struct sdei_source *source)
{
    return atomic_load(&((const struct sdei_statistic *)source)->which);
}

#define SDEI_STATISTIC_OPERATIONS                                                                  \
    .size = sizeof(struct sdei_statistic), .is_always_instant = true, .open = sdei_statistic_open
