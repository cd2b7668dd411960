/* The tree of regions, as `--by-region` prints it. All take the number of the user's own patterns,
 * and show the gains of the counters that those chose. */
#pragma once

#include <stdio.h>

#include "model/run.h"

/* Those of a path's gains that are shown, in order. The caller clears the list. */
struct list regions_gains(const struct path *path, uint64_t patterns);

/* By event id: whether it is a region whose figures are final. The caller frees it. */
bool *regions_finality(const struct run *run);

void regions_print_table(const struct run *run, uint64_t patterns, FILE *output);

/* Prints the members of an object that describe the tree, each after a comma and `separator`. */
void regions_print_json(const struct run *run, uint64_t patterns, const char *separator,
                        FILE *output);
