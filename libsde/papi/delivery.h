/* Makes the calls that are owed to PAPI handlers. libpapi runs a handler only on the thread that
 * armed it, so other threads signal that thread, or leave the calls for it. */
#pragma once

#include "papi/arm.h"

/* The callbacks that an arm gives to its thread threshold and to its poll. */
extern const struct sdei_handler_ops sdei_delivery_ops;
void sdei_delivery_after_poll(struct sdei_poll *poll);

/* Makes up to `most` of the calls that the arm is owed now, and returns how many. */
uint64_t sdei_delivery_make_owed(struct sdei_arm *arm, uint64_t phase, uint64_t most);

/* Finds this thread's latest crossings, makes the calls that it is owed, and returns how many. */
uint64_t sdei_delivery_drain(void);

/* Call before reading an event for libpapi. It notes whether the read may run the host's code, and
 * so block while libpapi holds its lock. */
void sdei_delivery_before_read(const struct sdei_event *event);

/* Call before reading a set that another thread, `starter`, is running. It notes the visit in that
 * thread's arms, so that they stop passing made-up values through the set. */
void sdei_delivery_before_visit(uint64_t starter);

/* Call after pausing another thread's arm for a stop. It notes the visit, and gives a call that is
 * under way time to reach the handler, since libpapi would ignore that call once the set is
 * stopped. */
void sdei_delivery_wait_for_call(struct sdei_arm *arm);

/* Inside a handler: the address of the increment that crossed, or NULL. */
void *sdei_delivery_address(void);
