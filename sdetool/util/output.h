/* Files that the tool writes for its user. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct output {
    FILE *stream;
    const char *path;
    bool is_new; /* it did not exist before */
};

/* Fails as bad usage if the file cannot be written. It keeps its contents until output_begin(),
 * so a run that never starts loses nothing. A NULL path is `fallback`, and "-" is stdout. */
struct output output_open(const char *path, FILE *fallback);
void output_begin(struct output *output);
void output_cancel(struct output *output);

/* Returns false, having said why, if anything could not be written. */
bool output_close(struct output *output);
