/* The value that a gate's left side has in a run. */
#pragma once

#include "input/expression.h"
#include "model/total.h"

/* An event, or an integer view of one. */
struct subject {
    const struct event *event; /* NULL if there is none of that name */
    int64_t scale;             /* or 0 */
};

struct subject subject_find(const struct run *run, const char *name);

/* A view's name without its suffix, which the caller frees; or NULL if it is no view. */
char *subject_of_view(const char *name, int64_t *scale);

/* An integer that its scale takes past 64 bits becomes a real. */
struct sde_value subject_value(struct subject subject, struct sde_value unscaled);

/* Why a total has no value, as the end of a sentence. */
const char *total_absence(struct total total);

/* These two say what is wrong with a total as the end of a sentence, or return NULL. The first
 * finds what no gate can pass on, and the second what is judged with a warning. */
const char *total_flaw(struct total total);
const char *total_weakness(struct total total);

/* The caller frees the texts. */
struct evaluation {
    long double value;
    char *failure;  /* why it has none, or NULL */
    char *weakness; /* of some event in it, or NULL */
};

struct evaluation evaluate(const struct term *expression, const struct run *run);

/* "never appeared", with the nearest name. The caller frees it. */
char *explain_unknown_name(const struct run *run, const char *name);
