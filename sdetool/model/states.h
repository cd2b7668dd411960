/* Which states the processes of a run are in. */
#pragma once

#include "model/total.h"

struct state {
    struct sde_value value;
    uint64_t ranks, processes;
    uint32_t last_rank; /* the highest that is in it */
};

/* A list of them by value, which the caller frees. It is empty unless the event is a state. */
struct list states_over(struct extent extent);
