/* Showing in the arena which thread counts in a cell, so that a reader can split a counter by
 * thread. Nothing in the process depends on it. All of it is signal-safe. */
#pragma once

#include "kinds/cell.h"

/* The cell's holder calls this with signals blocked, before it first adds to the tally. What it
 * counts is measured from `start`. The metric may be NULL. */
void sdei_holding_begin(struct sdei_cell *cell, const struct sdei_metric *metric,
                        const struct sdei_tally *tally, uint64_t start);

/* Measures the holder's counts from the cell's present value, as after a reset. A thread that has
 * exited has none from then on, and so is no longer shown. */
void sdei_holding_restart(const struct sdei_cell *cell);
