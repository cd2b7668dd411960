/* Writing the final values however the process ends, short of a crash or SIGKILL. */
#pragma once

/* Call at load. */
void exits_init(void);

/* Call when the first event arrives, and when each callback does. */
void exits_follow_signals(void);
void exits_follow_callback(void);
