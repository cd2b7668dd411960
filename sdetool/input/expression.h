/* The left side of a gate as arithmetic: "max(Lib::work) / mean(Lib::work)". */
#pragma once

#include <stdbool.h>

#include "input/lines.h"

enum {
    DEEPEST_EXPRESSION = 64, /* in brackets */
};

enum term_kind {
    TERM_NUMBER,
    TERM_NAME,
    TERM_SUM,     /* its operands are added or subtracted in turn */
    TERM_PRODUCT, /* or multiplied or divided */
    TERM_MINIMUM, /* these three take their one operand over the ranks */
    TERM_MEAN,
    TERM_MAXIMUM,
};

struct term {
    enum term_kind kind;
    char operation; /* + - * or /, by which it joins the operands before it */
    long double number;
    char *name; /* without "sde:::" */
    struct list operands;
};

/* Returns NULL, and sets `error`, if the text is no expression. */
struct term *expression_parse(const char *text, struct syntax_error *error);

/* Whether that error is the one for brackets nested too deep. */
bool expression_is_too_deep(struct syntax_error error);

/* Adds each name in it to the list, which does not own them. */
void expression_names(const struct term *term, struct list *names);

/* It takes NULL too. */
void expression_free(void *term);

/* Like strtold(). A whole number is exact, and any other is a double, as real events are. */
long double expression_number(const char *text, char **end);
