/* The events that a run uses. An event is a source (a counter or a variable) or a group of
 * sources, and a set holds it under a name, which may have a suffix. */
#pragma once

#include <stdbool.h>

enum event {
    DELTA,
    DELTA_RW,
    INSTANT,
    INSTANT_RW,
    COUNTERS,
    DELTA_VARIABLE = COUNTERS,
    INSTANT_VARIABLE,
    SOURCES,
    COUNTER_SUM = SOURCES,
    COUNTER_MAX,
    MIXED_SUM,
    EVENTS,
};

enum suffix {
    PLAIN,
    THREAD,
    PROCESS,
};

struct event_facts {
    const char *text;
    unsigned sources; /* a bit for each source that makes up the value */
    bool is_instant, is_writable, is_maximum;
};

struct name {
    char text[32];
    int code;
    enum event event;
    enum suffix suffix;
    bool is_per_thread; /* by its suffix, or by SDE_PAPI_SCOPE */
};

extern const struct event_facts events[EVENTS];

/* Registers the events, and asks PAPI for the code of each name. */
void events_register(void);

const struct name *events_random_name(enum event event);
bool events_is_polled(const struct name *name);
bool events_depends_on(const struct name *name, enum event source);
bool events_is_writable(const struct name *name);

/* These change the real source, and not the model. */
void events_add(enum event source, long long amount, bool is_inline);
void events_reset_counter(enum event counter);
