/* Gates: "Lib::misses <= 4000". */
#pragma once

#include <stdbool.h>

#include "input/lines.h"
#include "util/list.h"

struct gate {
    char *name; /* without "sde:::" */
    char *bound_text;
    long double bound;
    const char *relation;
};

/* A blank line or a comment gives no error, and no name. */
struct syntax_error gate_parse(const char *line, struct gate *gate);

bool gate_holds(const struct gate *gate, long double value);
void gate_free(void *gate);

/* These add to a list of gates, and fail as bad usage. */
void gates_add(struct list *gates, const char *text);
void gates_add_file(struct list *gates, const char *path);
