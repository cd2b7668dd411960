/* Whether a signal has stopped this thread inside libpapi, where a handler could deadlock. */
#pragma once

#include <stdint.h>
#include <ucontext.h>

/* The program counter and stack pointer in a context. On other CPUs they read as 0, and setting
 * them does nothing. */
#if defined(__x86_64__)
#define SDEI_CONTEXT_PC(context) (context)->uc_mcontext.gregs[REG_RIP]
#define SDEI_CONTEXT_SP(context) (context)->uc_mcontext.gregs[REG_RSP]
#elif defined(__aarch64__)
#define SDEI_CONTEXT_PC(context) (context)->uc_mcontext.pc
#define SDEI_CONTEXT_SP(context) (context)->uc_mcontext.sp
#elif defined(__powerpc64__)
/* libpapi reads `regs->nip`, and both the kernel and getcontext() point `regs` at this array. We do
 * not follow the pointer, because the search of the stack tries bytes that are not a context. */
#define SDEI_CONTEXT_PC(context) (context)->uc_mcontext.gp_regs[32]
#define SDEI_CONTEXT_SP(context) (context)->uc_mcontext.gp_regs[1]
#else
#define SDEI_CONTEXT_PC(context) *((void)(context), &(uintptr_t){0})
#define SDEI_CONTEXT_SP(context) SDEI_CONTEXT_PC(context)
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
