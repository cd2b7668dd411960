/* Filling in the fields of a header that say whose arena it is. Most of it is signal-safe. */
#pragma once

#include "layout/format.h"

/* The format, the pid, the start times and a nonce. */
void sdei_identify_process(struct sdei_header *header);

/* The launcher's variables. It reads the environment, and so is not for a signal handler. */
void sdei_identify_launch(struct sdei_header *header);

/* The host's name and boot id. */
void sdei_identify_host(struct sdei_header *header);

/* A nonce that no other call gives, in this process or in another with the same pid. */
uint64_t sdei_new_nonce(void);

int64_t sdei_monotonic_now(void);
