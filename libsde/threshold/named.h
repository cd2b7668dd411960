/* Observing a counter that sdetool names, and that need not be registered yet. */
#pragma once

#include "kinds/counter.h"
#include "registry/lock.h"
#include "registry/request.h"

/* Returns false if memory is out. A name that no counter can have is never heard of again, and
 * leaves `counter` as it was. */
static inline bool
sdei_observe_named(const char *name, const struct sdei_observer_ops *ops,
                   struct sdei_counter **counter)
{
    struct sdei_event *event;
    struct sdei_status status = sdei_request(name, true, &event);

    if (status.code != SDE_OK)
        return status.code != SDE_ENOMEM;
    sdei_registry_lock();

    const struct sdei_observer *observer =
        sdei_counter_obtain_observer(event, ops, sizeof *observer);

    sdei_registry_unlock();
    if (!observer)
        return false;
    *counter = observer->counter;
    sdei_counter_clear_limits(*counter);
    return true;
}
