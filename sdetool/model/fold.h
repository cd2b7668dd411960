/* Keeping a run small while processes come and go for weeks. */
#pragma once

#include "model/run.h"

/* Makes one process, with the pid 0, of all those of a rank that are gone. Totals stay as they
 * were. No snapshot of the run is of any use afterwards. */
void run_fold_gone(struct run *run);
