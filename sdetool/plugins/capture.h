/* Holding back what would spoil the screen: sdetool's messages, and a command's output. */
#pragma once

#include <stdio.h>

/* Points the standard streams that are terminals at a file, or for input at /dev/null. It gives the
 * terminal in two streams of its own, which last until capture_end(). */
void capture_begin(FILE **input, FILE **output);

/* Writes what has been held since the last call to the terminal. */
void capture_pass_on(void);

/* The same, and it puts the streams back. */
void capture_end(void);
