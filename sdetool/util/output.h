/* Files that the tool writes for its user. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct output {
    FILE *stream;
    const char *path;
    bool is_new; /* we have made the file, and would remove it if the run did not start */
    char *draft; /* the file that is written in its place, or NULL */
};

/* Says that the command reads or runs this file. If it is an output too, under any name, then this
 * or the opening of that output fails as bad usage, whichever comes second. */
void output_protect_input(const char *path);

/* Whether both name one regular file. Either may be NULL. */
bool output_is_same_file(const char *left, const char *right);

/* Fails as bad usage if the file cannot be written. It keeps its contents until output_begin(),
 * so a run that never starts loses nothing. A NULL path is `fallback`, and "-" is stdout. */
struct output output_open(const char *path, FILE *fallback);

/* The same, but the file is replaced in one step, when it is closed. */
struct output output_open_whole(const char *path, FILE *fallback);

/* The same for an input that is meant to be replaced. `path` must not be a symbolic link. */
struct output output_open_over_input(const char *path);

void output_begin(struct output *output);
void output_cancel(struct output *output);

/* Returns false, having said why, if anything could not be written. */
bool output_close(struct output *output);
