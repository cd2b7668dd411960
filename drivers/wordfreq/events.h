/* The library's events. */
#pragma once

#include <sde_lib.h>

/* Set once by wordfreq_register_events(), and only read afterwards. */
struct wordfreq_events {
    void *words, *collisions, *resizes;
    void *word_length, *initials;
};

extern __attribute__((visibility("hidden"))) struct wordfreq_events wordfreq_events;

__attribute__((visibility("hidden"))) void wordfreq_register_events(void);
