/* --events-by-rank: "default=Lib::a,Lib::b;0,4-7=Lib::*", or SimGrid's "default:PAPI_TOT_INS". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "input/lines.h"
#include "util/list.h"

/* Set `rank`, and feed it each line. The lists hold names, which the caller frees. */
struct rank_choice {
    uint64_t rank;
    bool has_own, has_default;
    struct list own, fallback;
};

struct syntax_error by_rank_parse(const char *line, struct rank_choice *choice);

/* Adds this rank's events from an argument, or from the file that it names. Fails as bad usage. */
void by_rank_choose(const char *argument, uint64_t rank, struct list *events);
