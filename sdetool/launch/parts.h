/* The files that sdetool needs, found relative to itself: in its build tree, or installed. */
#pragma once

enum part {
    PART_LIBSDE,
    PART_AGENT,
    PART_LISTER,
    PART_HOST,
    PART_TOP,
    PART_SERVE,
};

/* An absolute path, which the caller frees. */
char *part_path(enum part part);

/* Adds a part to LD_PRELOAD, after what the user has there. Our libsde replaces any other. */
void part_preload(enum part part);
