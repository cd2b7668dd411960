/* The pause in a loop that waits for another thread. */
#pragma once

enum {
    /* This many attempts take a tenth of a second, or a little more. */
    SDEI_BRIEF_WAIT = 1000,
};

/* Yields on the first attempts, and sleeps briefly on later ones. `attempt` counts from 0.
 * Signal-safe. */
void sdei_back_off(unsigned attempt);
