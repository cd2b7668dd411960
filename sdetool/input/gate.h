/* Gates: "Lib::misses <= 4000". */
#pragma once

#include <stdbool.h>

#include "input/expression.h"
#include "util/list.h"

struct gate {
    char *name; /* the whole left side, without "sde:::" */
    /* That as an expression, for when no event has the name; or else why it is none. */
    struct term *expression;
    struct syntax_error expression_error;
    char *bound_text;
    long double bound;
    const char *relation;
};

/* A blank line or a comment gives no error, and no name. */
struct syntax_error gate_parse(const char *line, struct gate *gate);

bool gate_holds(const struct gate *gate, long double value);
void gate_free(void *gate);

/* These add to a list of gates, and fail as bad usage. The second returns whether the file had any.
 */
void gates_add(struct list *gates, const char *text);
bool gates_add_file(struct list *gates, const char *path);
