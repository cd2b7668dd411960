/* The suffixes of integer views: ":INT", ":MILLI", ":MICRO" and ":NANO". */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* If the name ends in one, returns its scale and shortens `length`; else 0. */
int64_t sdei_suffix_parse(const char *name, size_t *length);
