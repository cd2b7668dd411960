/* Notices of events coming and going. They are delivered on the producer's thread, unlocked. */
#pragma once

#include "kinds/event.h"

enum sdei_notice {
    SDEI_ADDED,         /* it was registered or revived */
    SDEI_REMOVING,      /* it is about to be unregistered */
    SDEI_SHUTTING_DOWN, /* its library is about to shut down */
};

/* Listeners stay listed for ever. */
struct sdei_listener {
    void (*hear)(struct sdei_listener *listener, struct sdei_event *event, enum sdei_notice notice);
    struct sdei_listener *next;
};

void sdei_listener_add(struct sdei_listener *listener);
void sdei_listeners_notify(struct sdei_event *event, enum sdei_notice notice);
