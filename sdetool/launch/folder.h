/* The folder of a recording, which the ranks of one job share without talking to each other. */
#pragma once

#include "model/rank.h"

/* Creates the folder, and claims it until this process and its witnesses have ended. It refuses one
 * that holds another run, or with `force` removes that run's files if it has ended. Returns the
 * start of this rank's file names, which the caller frees. */
char *folder_prepare(const char *folder, const struct rank *rank, bool force);
