/* Recognises libsde's own code, which is never where an event comes from. */
#pragma once

#include <stdbool.h>

bool wrappers_has_module(const char *path);
bool wrappers_has_function(const char *name);

/* For a method whose class the debug information leaves out, so that the file has to tell. */
bool wrappers_has_method(const char *name, const char *file);

/* Whether a file has the name of one of our headers. It may still be the user's. */
bool wrappers_may_have_file(const char *file);
