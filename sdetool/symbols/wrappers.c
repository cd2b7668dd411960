#include "symbols/wrappers.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "symbols/spelling.h"

/* The wrappers that can be in a stack: those that count, and those that may run a callback or a
 * comparator that does. Prefixes would not do, as "sde" is also a kind of differential equation. */
static const char *const functions[] = {
    "sde_counter_add",
    "sde_check_begin",
    "sde_check_end",
    "sde_check_read",

    "sde_optional_counter_add",
    "sde_optional_inc_counter",
    "sde_optional_record",
    "sde_optional_region_begin",
    "sde_optional_region_end",

    "sde::Counter::add",
    "sde::Reader::Reader",
    "sde::Reader::fill",
    "sde::Reader::open",
    "sde::Reader::read",
    "sde::Reader::reset",
    "sde::Reader::take",
    "sde::ScopedRegion::*",

    "papi_sde::PapiSde::*",
    "papi_sde::detail::Thunk::*",
    "papi_sde::operator++",
    "papi_sde::operator+=",
    "papi_sde::operator--",

    "papif_sde_inc_counter",
    "papif_sde_record",
    "papif_sde_reader_open",
    "papif_sde_reader_read",
    "papif_sde_reader_reset",
    "papif_sde_reader_take",
    "papif_sde_region_begin",
    "papif_sde_region_end",

    /* These are in the program itself if it links libsde.a. */
    "papi_sde_inc_counter",
    "sde_inline_v1_reached_limit",
    NULL,
};

static bool
is_among(const char *name, const char *const *patterns)
{
    char *plain = spelling_without_templates(name);

    while (*patterns && fnmatch(*patterns, plain, 0) != 0)
        patterns++;
    free(plain);
    return *patterns;
}

bool
wrappers_has_module(const char *path)
{
    return is_among(basename(path),
                    (const char *[]){"libsde.so", "libsde.so.[0-9]*", "libsde-agent.so", NULL});
}

bool
wrappers_has_function(const char *name)
{
    return strstr(name, "sde") && is_among(name, functions);
}

bool
wrappers_has_method(const char *name, const char *file)
{
    if (!strcmp(basename(file), "sde.hpp"))
        return is_among(name, (const char *[]){"add", "Reader", "fill", "open", "read", "reset",
                                               "take", "*ScopedRegion", NULL});
    return !strcmp(basename(file), "sde_lib.hpp") &&
           is_among(name, (const char *[]){"increment", "record", "operator++",
                                           "operator+=", "operator--", NULL});
}

bool
wrappers_may_have_file(const char *file)
{
    return is_among(basename(file),
                    (const char *[]){"sde.h", "sde.hpp", "sde_lib.hpp", "sde_optional.h", NULL});
}
