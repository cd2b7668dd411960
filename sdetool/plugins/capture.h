/* Holding back what would spoil the screen: sdetool's messages, and a command's output. */
#pragma once

/* Points the standard streams that are terminals at a pipe, or for input at /dev/null. A process of
 * its own empties the pipe, so that a command neither waits for sdetool nor dies with it. */
void capture_begin(int terminal);

/* Returns once all that was held has reached the terminal. From then on, the rest goes straight
 * there. Our own streams are put back. It may be called again, to wait for more. */
void capture_end(void);
