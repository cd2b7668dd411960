/* Keeping this thread's signal handlers out of a change that takes several steps. */
#pragma once

#include <pthread.h>
#include <signal.h>

/* Blocks every signal on this thread, and returns the mask to restore. */
sigset_t sdei_block_signals(void);
