/* Reading a live process's registered variables, which are in its own memory and not in its arena.
 * The last values are kept, for when it has been killed. */
#pragma once

#include "observe/arena.h"
#include "util/list.h"

/* A zeroed struct is empty. */
struct variables {
    struct list all;
    struct sdei_table by_metric;
    bool reads_all; /* a chosen group may hold any of them */
    int refusal;    /* the errno with which the kernel refuses to read the process, or 0 */
};

void variables_add(struct variables *variables, uint64_t metric, bool is_chosen);

/* Reads the variables anew if the process is alive or in a core, and forgets values that are out of
 * date. */
void variables_sample(struct variables *variables, struct sdei_scan *scan, bool is_alive);

/* What a scan's `improve` should do. */
void variables_improve(const struct variables *variables, uint64_t metric, uint32_t state,
                       struct sdei_reading *reading);

/* Tells the user what a `refusal` means, and what to do about it. */
void variables_explain_refusal(int refusal);

void variables_free(struct variables *variables);
