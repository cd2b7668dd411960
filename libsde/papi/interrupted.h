/* Whether a signal has stopped this thread inside libpapi, where a handler could deadlock. */
#pragma once

#include <stdbool.h>

enum sdei_interrupted {
    SDEI_OUTSIDE_LIBPAPI,
    SDEI_MAYBE_OUTSIDE,   /* a static libpapi's code cannot be told from the program's */
    SDEI_IN_OTHER_CALL,   /* which may yet be one of the next sort, whose frame a tail call took */
    SDEI_IN_LOCKING_CALL, /* it may hold the lock, or be between the read and reset of an accum */
};

/* Call before the first signal, with no lock held. It asks the loader. */
void sdei_interrupted_prepare(void);

/* For a signal handler. `may_be_nested` says that the code under it may be a handler as well. */
enum sdei_interrupted sdei_papi_interrupted(bool may_be_nested);
