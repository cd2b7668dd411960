/* The suffixes that ask for a view of an event. A name may have one scale and one scope, in either
 * order. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whose increments a reader sees. */
enum sdei_scope {
    SDEI_SCOPE_UNSAID,
    SDEI_SCOPE_PROCESS, /* ":PROCESS" */
    SDEI_SCOPE_THREAD,  /* ":THREAD" */
};

struct sdei_suffixes {
    int64_t scale; /* the multiplier of ":INT", ":MILLI", ":MICRO" or ":NANO"; else 0 */
    enum sdei_scope scope;
};

/* If the first `*length` bytes of the name end in a scale or a scope that `suffixes` still lacks,
 * stores it there, takes it off `*length` and returns true. */
bool sdei_suffix_take(const char *name, size_t *length, struct sdei_suffixes *suffixes);
