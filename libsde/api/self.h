/* The library's own events, under the name "libsde". */
#pragma once

/* Runs at load, so that the first of them has id 0. */
void sdei_self_register(void);
