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
