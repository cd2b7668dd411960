/* Making the calls that arms have earned, which libpapi allows only on the thread that owns them.
 */
#pragma once

#include "papi/arm.h"

/* What an arm's threshold and poll call. */
extern const struct sdei_handler_ops sdei_delivery_ops;
void sdei_delivery_after_poll(struct sdei_poll *poll);

/* Makes up to `most` of the calls that the arm is owed now, and returns how many. */
uint64_t sdei_delivery_make_owed(struct sdei_arm *arm, uint64_t phase, uint64_t most);

/* Readies an arm for calls from signal handlers. The caller owns it, and holds no lock. */
void sdei_delivery_prepare(struct sdei_arm *arm);

/* Makes the calls that are owed to this thread, and returns how many. */
uint64_t sdei_delivery_drain(void);

/* This thread is about to read the event under libpapi's lock, which may make it wait for the host.
 */
void sdei_delivery_before_read(const struct sdei_event *event);

/* This thread is about to read the running set of another, its starter. */
void sdei_delivery_before_visit(uint64_t starter);

/* Another thread has paused the arm for a stop. Gives a call that is under way time to reach the
 * handler, since libpapi would ignore it once the set is stopped. */
void sdei_delivery_wait_for_call(struct sdei_arm *arm);

/* Inside a handler: the address of the increment that crossed, or NULL. */
void *sdei_delivery_address(void);
