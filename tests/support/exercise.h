/* For tests that ask whether libsde can be used at all from some awkward place. */
#pragma once

/* Makes, uses, checks and removes an event of each kind, in a library of that name. It starts no
 * thread, and aborts at a wrong result. */
void use_everything(const char *library_name);
