#include "base/suffix.h"

#include <string.h>

#include "base/compiler.h"

int64_t
sdei_suffix_parse(const char *name, size_t *length)
{
    static const struct {
        const char *suffix;
        int64_t scale;
    } views[] = {{":INT", 1}, {":MILLI", 1000}, {":MICRO", 1000000}, {":NANO", 1000000000}};

    for (size_t i = 0; i < SDEI_COUNT_OF(views); i++) {
        size_t suffix_length = strlen(views[i].suffix), rest = *length - suffix_length;

        /* What is left must be a name itself: "Library::INT" is no view. */
        if (*length > suffix_length && !memcmp(name + rest, views[i].suffix, suffix_length) &&
            memmem(name, rest, "::", 2)) {
            *length = rest;
            return views[i].scale;
        }
    }
    return 0;
}
