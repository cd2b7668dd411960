/* Waiting for another thread, by looking again and again. */
#pragma once

enum {
    SDEI_BRIEF_WAIT = 1000, /* attempts, which take a tenth of a second or a little more */
};

/* Sleeps briefly. `attempt` counts from 0. Signal-safe. */
void sdei_back_off(unsigned attempt);
