/* Telling listeners that events are added or removed. A listener runs on the thread that makes the
 * change, with no lock held. */
#pragma once

#include "kinds/event.h"

/* A listener is never removed from the list, so it must never be freed. */
struct sdei_listener {
    sde_listener *hear;
    void *user;
    struct sdei_listener *next;
};

void sdei_listener_add(struct sdei_listener *listener);
void sdei_listeners_notify(const struct sdei_event *event, enum sde_notice notice);
