/* Notices of events coming and going. They are delivered on the producer's thread, unlocked. */
#pragma once

#include "kinds/event.h"

/* The listener stays listed for ever. */
struct sdei_listener {
    sde_listener *hear;
    void *user;
    struct sdei_listener *next;
};

void sdei_listener_add(struct sdei_listener *listener);
void sdei_listeners_notify(const struct sdei_event *event, enum sde_notice notice);
