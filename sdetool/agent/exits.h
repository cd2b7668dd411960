/* Leaving final values in the arena at an exit or an exec, for the events that need that. */
#pragma once

/* Call at load. */
void exits_init(void);

/* Call each time that a callback is selected. */
void exits_follow_callback(void);

/* For an end that runs no exit handlers. The first is only the quickest part. Signal-safe. */
void exits_save_variables(void);
void exits_finish_abruptly(void);
