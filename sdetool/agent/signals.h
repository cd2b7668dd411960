/* Saving values when SIGINT, SIGTERM or SIGHUP is about to kill the process. The program never sees
 * our handler: to its sigaction and signal, the action is still the default. */
#pragma once

/* Call once a selected event has something to save. */
void signals_follow(void);
