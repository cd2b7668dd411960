#include "base/suffix.h"

#include <string.h>

#include "base/compiler.h"

static const struct {
    const char *text;
    struct sdei_suffixes meaning;
} known[] = {
    {":INT", {.scale = 1}},
    {":MILLI", {.scale = 1000}},
    {":MICRO", {.scale = 1000000}},
    {":NANO", {.scale = 1000000000}},
    {":PROCESS", {.scope = SDEI_SCOPE_PROCESS}},
    {":THREAD", {.scope = SDEI_SCOPE_THREAD}},
};

bool
sdei_suffix_take(const char *name, size_t *length, struct sdei_suffixes *suffixes)
{
    for (size_t i = 0; i < SDEI_COUNT_OF(known); i++) {
        struct sdei_suffixes meaning = known[i].meaning;
        size_t suffix_length = strlen(known[i].text), rest = *length - suffix_length;

        /* What remains must still be a full name, so "Library::INT" is not a view. */
        if (*length <= suffix_length || memcmp(name + rest, known[i].text, suffix_length) != 0 ||
            !memmem(name, rest, "::", 2))
            continue;
        if (meaning.scale ? suffixes->scale != 0 : suffixes->scope != SDEI_SCOPE_UNSAID)
            return false;
        if (meaning.scale)
            suffixes->scale = meaning.scale;
        else
            suffixes->scope = meaning.scope;
        *length = rest;
        return true;
    }
    return false;
}
