/* Telling listeners that events are added or removed. A listener runs on the thread that makes the
 * change, with no lock held. */
#pragma once

#include "kinds/event.h"

/* A notification may be passing over one at any time, so none is ever freed. */
struct sdei_listener {
    sde_listener *hear;
    void *user;
    struct sdei_listener *next;
    /* A removable one is used again. It is written under the registry lock, and threads inside its
     * guard read `hear` and `user`. */
    bool is_removable, is_free;
    struct sdei_guard guard; /* open while it listens */
};

/* For libsde's own listeners, which need only `hear`. */
void sdei_listener_add_forever(struct sdei_listener *listener);

/* Returns false if memory is out. */
bool sdei_listener_add(sde_listener *hear, void *user);

/* Waits until no other thread is in the listener. Returns false if there is none like it. */
bool sdei_listener_remove(sde_listener *hear, void *user);

void sdei_listeners_notify(const struct sdei_event *event, enum sde_notice notice);
