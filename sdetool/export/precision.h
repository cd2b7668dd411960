/* Paraver's values are integers, with one number of decimals for each event. */
#pragma once

#include "model/run.h"

#define LARGEST_VALUE 9.2e18L

/* Goes through the run again. Returns the decimals for each event, by id, which the caller frees.
 */
int *precisions_choose(struct run *run);
