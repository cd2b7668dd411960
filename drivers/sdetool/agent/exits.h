/* Writing the final values however the process ends, short of a crash or SIGKILL. */
#pragma once

/* Call at load. */
void exits_init(void);

/* Call when the first event arrives, and when the first callback does. */
void exits_follow_signals(void);
void exits_follow_callbacks(void);
