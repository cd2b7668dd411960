/* The tool's two uses of libpapi, which it may have been built without. */
#pragma once

#include <stdbool.h>

#include "model/run.h"

/* How a preset is made from native events. */
struct preset {
    struct list natives; /* names */
    char *formula;       /* in postfix, as in "N0|N1|+|" */
    char *description;
};

/* Returns why it cannot, or NULL. The caller frees the preset's contents. */
const char *papi_describe_preset(const char *name, struct preset *preset);

/* Sets `can_add[id]` for each event, by adding one of the same name and kind to an event set. */
void papi_validate(const struct run *run, bool *can_add);
