/* Chooses random steps among those that the rules allow. */
#pragma once

void steps_begin(void);

/* Takes one step on the calling thread, and checks the library against the model. */
void steps_take_one(void);

/* Stops and destroys the calling thread's sets. */
void steps_finish_thread(void);

/* Fails if some kind of step was never taken. */
void steps_check_coverage(void);
