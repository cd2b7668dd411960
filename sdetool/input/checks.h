/* What a run is to be judged by: the options that stat and report share. */
#pragma once

#include <argp.h>

#include "input/gate.h"
#include "input/results.h"

struct tolerance {
    long double percent;
    char glob[]; /* without "sde:::" */
};

/* A zeroed one judges nothing. */
struct checks {
    struct list gates;
    const char *baseline_path; /* or NULL */
    struct results baseline;
    struct list tolerances;        /* those that have a glob, in the order given */
    long double default_tolerance; /* in percent */
    bool has_tolerance, is_strict;
    const char *empty_file; /* a file of gates that had none, or NULL */
    const char *junit_path; /* or NULL */
};

/* A child parser, whose input is a struct checks. It fails as bad usage. */
extern const struct argp check_options;

void checks_free(struct checks *checks);
