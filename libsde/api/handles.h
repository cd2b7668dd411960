/* The opaque struct sde_event of sde.h is really a struct sdei_event. These two convert. */
#pragma once

#include <sde.h>

#include "kinds/event.h"

static inline const struct sdei_event *
sdei_inside(const struct sde_event *event)
{
    return (const struct sdei_event *)event;
}

static inline const struct sde_event *
sdei_outside(const struct sdei_event *event)
{
    return (const struct sde_event *)event;
}

static inline struct sde_value
sdei_public_value(bool has_value, const struct sdei_value *value)
{
    if (!has_value)
        return (struct sde_value){SDE_TYPE_NONE, 0, 0};
    return (struct sde_value){value->is_real ? SDE_TYPE_REAL : SDE_TYPE_INTEGER,
                              sdei_value_round(*value), sdei_value_as_real(*value)};
}
