/* Follows the events of this process, and writes what has changed. */
#pragma once

#include <sde.h>

enum sample_depth {
    SAMPLE_CHEAP, /* only what costs the program nothing, in case it is killed */
    SAMPLE_ALL,
    SAMPLE_FINAL,
};

/* These take the lock. The first returns whether the event is one to measure or to list. */
bool tracker_add(const struct sde_event *event);
void tracker_remove(const struct sde_event *event, bool is_shutdown);
void tracker_mark(const char *name, uint64_t crossings);

/* Calls the program's callbacks, with no lock held. Later samples use what they returned. */
void tracker_refresh_callbacks(bool is_final);
bool tracker_has_callbacks(void);

/* The caller of these two holds the lock. */
void tracker_sample(enum sample_depth depth);
void tracker_disown_inheritance(bool callbacks_are_fresh);
