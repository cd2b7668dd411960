/* Making the calls that arms have earned, which libpapi allows only on the thread that owns them.
 */
#pragma once

#include "papi/arm.h"

/* What an arm's share and poll report to. */
extern const struct sdei_share_ops sdei_delivery_share_ops;
void sdei_delivery_hear_of_poll(struct sdei_poll *poll, uint64_t crossed);

/* Readies an arm for calls from signal handlers. The caller owns it, and holds no lock. */
void sdei_delivery_prepare(struct sdei_arm *arm);

/* Makes the calls that are owed to this thread, and returns how many. */
uint64_t sdei_delivery_pay_owed(void);

/* This thread is about to read an event in a way that may wait for the host: through a callback, a
 * comparator or malloc. */
void sdei_delivery_note_blocking_read(void);

/* This thread is about to read the running set of another, its starter. */
void sdei_delivery_before_visit(uint64_t starter);

/* Another thread has paused the arm for a stop. Gives a call that is under way time to reach the
 * handler, since libpapi would ignore it once the set is stopped. */
void sdei_delivery_wait_for_call(struct sdei_arm *arm);

/* Inside a handler: the address of the increment that crossed, or NULL. */
void *sdei_delivery_address(void);
