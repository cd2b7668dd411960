/* A trigger is a threshold on one event whose handler runs on whichever thread crosses it. */
#pragma once

#include "kinds/event.h"

struct sde_watch;
struct sdei_trigger;

struct sdei_trigger_spec {
    uint64_t period;
    bool is_per_thread;
    /* It never runs inside itself: crossings that it causes follow when it returns. */
    void (*handler)(struct sde_watch *, uint64_t vector, uint64_t crossings, void *address,
                    void *user);
    struct sde_watch *watch;
    uint64_t vector;
    void *user;
};

/* Does all that needs memory. The trigger is silent until it is started. */
struct sdei_status sdei_trigger_open(struct sdei_event *event, const struct sdei_trigger_spec *spec,
                                     struct sdei_trigger **trigger);
void sdei_trigger_start(struct sdei_trigger *trigger);

/* Reports what polling had not yet seen, and waits for the handler on other threads. */
void sdei_trigger_close(struct sdei_trigger *trigger);
