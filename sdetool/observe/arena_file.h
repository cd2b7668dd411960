/* A published arena, which is mapped for reading. */
#pragma once

#include "observe/arena.h"

/* Reading a mapped file that somebody has cut short raises SIGBUS. Between these two calls that
 * only damages the scan, so such an arena is used only between them. */
void arena_files_begin(void);
void arena_files_end(void);

/* It has a `trouble` if it cannot be read. */
struct arena *arena_file_open(const char *path, bool is_writable);

/* Whether it is a regular file that begins as an arena does. */
bool arena_file_has_magic(const char *path);
