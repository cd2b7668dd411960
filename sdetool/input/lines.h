/* Text files that users write. */
#pragma once

#include "util/list.h"

/* The lines of a UTF-8 file, with any line ending, which the caller frees. Fails as bad usage. */
struct list lines_read(const char *path);

/* Where parsing went wrong. Columns count characters, from 1. */
struct syntax_error {
    const char *cause; /* NULL if nothing did */
    size_t column;
};

struct syntax_error syntax_error_at(const char *line, const char *place, const char *cause);
