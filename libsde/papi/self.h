/* The library's own events, under the name "libsde". */
#pragma once

/* Runs at load, so that one of these events has id 0. libpapi's enumeration assumes that an event
 * with that id always exists. */
void sdei_self_register(void);
