/* The totals of a run as --json gives them, to compare with those of another. */
#pragma once

#include <jansson.h>
#include <sde.h>

#include "base/table.h"
#include "util/list.h"

struct result {
    const struct result *parent;
    struct sde_value value;
    struct sde_value highest; /* the value; or if that is a state that differs, the highest */
    /* Why it is not exact, or NULL: "stale", "unavailable", "incomplete" or "estimate", and then it
     * cannot be judged; or "scaled", "not final" or "ranks missing". */
    const char *doubt;
    bool is_unusable;
    bool is_time, is_hardware;
    uint32_t unit; /* a hash of it, or 0 if there is none */
    char name[];   /* as JSON has it */
};

/* A zeroed one is empty. */
struct results {
    struct list all; /* each event is followed by its modifiers */
    struct sdei_table by_name;
    bool lacks_ranks; /* set before any is added */
};

/* Adds an event's object with its modifiers. Returns NULL; or else what is wrong, and sets
 * `culprit` to the object that it is wrong with. */
const char *results_add(struct results *results, const json_t *event, const json_t **culprit);

/* From the output of stat or report, with or without intervals. Fails as bad usage. */
void results_read(struct results *results, const char *path);

const struct result *results_find(const struct results *results, const char *name);
void results_free(struct results *results);
