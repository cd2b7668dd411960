/* libsde's own additions to PAPI's API. */
#ifndef SDE_H
#define SDE_H

#include <stdint.h>

#include "sde_lib.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Runs the PAPI overflow calls that other threads' increments have left owed to this thread, and
 * returns how many. After PAPI_thread_init, call it before PAPI_stop. */
int64_t sde_overflow_drain(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
