/* Whether a signal has stopped this thread inside libpapi, where a handler could deadlock. */
#pragma once

#include <stdint.h>
#include <ucontext.h>

/* A register in a context. On other CPUs it reads as 0, and setting it does nothing. */
#if defined(__x86_64__)
#define SDEI_REGISTER(context, x86, arm) (context)->uc_mcontext.gregs[x86]
#elif defined(__aarch64__)
#define SDEI_REGISTER(context, x86, arm) (context)->uc_mcontext.arm
#else
#define SDEI_REGISTER(context, x86, arm) *((void)(context), &(uintptr_t){0})
#endif

enum sdei_interrupted {
    SDEI_OUTSIDE_LIBPAPI,
    SDEI_MAYBE_OUTSIDE,   /* no call was found, but a static libpapi looks like the program */
    SDEI_IN_OTHER_CALL,   /* inside libpapi; a tail call may have hidden a locking call's frame */
    SDEI_IN_LOCKING_CALL, /* it may hold the lock, or be between the read and reset of an accum */
};

/* Call before the first signal, with no lock held. It asks the loader. */
void sdei_interrupted_prepare(void);

/* Call from inside a signal handler. `context` is that handler's, or NULL if it is the host's. */
enum sdei_interrupted sdei_papi_interrupted(const ucontext_t *context);
