/* What came of one gate, or of one event of a baseline. */
#pragma once

#include "util/list.h"

/* From best to worst. */
enum outcome {
    PASSED,
    SKIPPED,
    DOUBTED, /* it passed, on a value that is not final or is scaled */
    FAILED,
};

struct finding {
    const char *suite; /* "gates", "baseline" or "command" */
    char *name;
    enum outcome outcome;
    char *message;
};

/* Adds one to a list. It copies the name, and takes over the message. */
void findings_add(struct list *findings, const char *suite, const char *name, enum outcome outcome,
                  char *message);
void finding_free(void *finding);
