/* Whether a signal has stopped this thread inside libpapi, where a handler could deadlock. */
#pragma once

#include <stdbool.h>

enum sdei_interrupted {
    SDEI_OUTSIDE_LIBPAPI,
    SDEI_MAYBE_OUTSIDE,   /* no call was found, but a static libpapi looks like the program */
    SDEI_IN_OTHER_CALL,   /* inside libpapi; a tail call may have hidden a locking call's frame */
    SDEI_IN_LOCKING_CALL, /* it may hold the lock, or be between the read and reset of an accum */
};

/* Call before the first signal, with no lock held. It asks the loader. */
void sdei_interrupted_prepare(void);

/* Unwinds the stack, from inside a signal handler. `may_be_nested` says that the interrupted code
 * may be a signal handler too, so that the search must go on to the code which that interrupted. */
enum sdei_interrupted sdei_papi_interrupted(bool may_be_nested);
