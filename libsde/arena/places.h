/* Where the environment asks for the arena to be published, and telling sdetool how that went. */
#pragma once

#include <stdbool.h>

#include "arena/file.h"

/* Reads the environment, and returns whether it names any place. It is called once, with no lock
 * held. The other functions are signal-safe. */
bool sdei_places_read(void);

/* What sdetool wants in the arena beside the events. */
struct sdei_wishes {
    bool threads; /* what each thread counted, even once that has exited */
    bool paths, slices;
};

struct sdei_wishes sdei_places_wishes(void);

/* Creates the file in the first place that will have it. Returns NULL and sets errno if none
 * will. */
struct sdei_file *sdei_places_create_file(const struct sdei_header *header);

/* Makes sure that sdetool, if it is there, will find the file. Returns an errno, or 0. */
int sdei_places_announce(struct sdei_file *file);

/* Whether the file is in a folder that sdetool may be reading from another host. */
bool sdei_places_is_remote(const struct sdei_file *file);

/* Says that some counts cannot be shared, and why: to sdetool, and under PAPI_VERBOSE. `is_noted`
 * says whether a published header has the error already. */
void sdei_places_report(int error, bool is_noted);
