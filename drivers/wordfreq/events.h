/* The library's events. It links no libsde: they count only in a process that has one. */
#pragma once

#include <sde_optional.h>

/* Set once by wordfreq_register_events(), and only read afterwards. */
struct wordfreq_events {
    void *words, *collisions, *resizes;
    void *word_length, *initials;
    struct sde_region *add_text, *scan, *grow, *merge;
    struct sde_family *words_by_length;
};

extern __attribute__((visibility("hidden"))) struct wordfreq_events wordfreq_events;

__attribute__((visibility("hidden"))) void wordfreq_register_events(void);
