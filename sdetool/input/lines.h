/* Text files that users write. */
#pragma once

#include "util/list.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

/* A file's text, which the caller frees. Fails as bad usage. */
char *lines_read_whole(const char *path, size_t most_mebibytes);

/* The lines of a UTF-8 file, with any line ending, which the caller frees. Fails as bad usage. */
struct list lines_read(const char *path);

/* Where parsing went wrong. Columns count characters, from 1. */
struct syntax_error {
    const char *cause; /* NULL if nothing did */
    size_t column;
};

struct syntax_error syntax_error_at(const char *line, const char *place, const char *cause);
