#include "stepper.h"

#if CAN_STEP

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "stores.h"

enum {
    TRAP_FLAG = 0x100,
};

static void (*volatile intrude)(void);
static volatile long steps, first_intrusion, last_intrusion;
static volatile bool is_stepping, may_have_stored;

/* The kernel kills a thread that traps with SIGTRAP blocked. So if the next instruction is the
 * system call that changes the signal mask, do its work here, leaving SIGTRAP out, and skip it. */
static void
keep_trap_unblocked(ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;
    const unsigned char *next = (const unsigned char *)registers[REG_RIP];

    if (registers[REG_RAX] != SYS_rt_sigprocmask || !registers[REG_RSI] || next[0] != 0x0f ||
        next[1] != 0x05)
        return;

    uint64_t *mask = (uint64_t *)&context->uc_sigmask, given = *(uint64_t *)registers[REG_RSI];
    int how = (int)registers[REG_RDI];

    if (registers[REG_RDX])
        *(uint64_t *)registers[REG_RDX] = *mask;
    *mask = how == SIG_BLOCK ? *mask | given : how == SIG_UNBLOCK ? *mask & ~given : given;
    *mask &= ~(UINT64_C(1) << (SIGTRAP - 1));
    registers[REG_RAX] = 0;
    registers[REG_RIP] += 2;
}

static void
on_step(int number, siginfo_t *details, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs, *flags = &registers[REG_EFL];
    int saved_errno = errno;

    (void)number, (void)details;
    *flags &= ~TRAP_FLAG;
    if (!is_stepping)
        return;
    if (steps == first_intrusion || (steps > first_intrusion && may_have_stored))
        intrude();
    if (steps++ < last_intrusion) {
        keep_trap_unblocked(context);
        may_have_stored = may_store((const unsigned char *)registers[REG_RIP]);
        *flags |= TRAP_FLAG;
    }
    errno = saved_errno;
}

/* Returns the number of steps taken. Stepping ends with the last intrusion. */
static long
step_through(void (*operation)(void), void (*intrusion)(void), long first, long last)
{
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    intrude = intrusion;
    first_intrusion = first;
    last_intrusion = last;
    steps = 0;
    is_stepping = true;
    raise(SIGTRAP);
    operation();
    is_stepping = false;
    return steps;
}

bool
intrude_at(long step, void (*operation)(void), void (*intrusion)(void))
{
    return step_through(operation, intrusion, step, step) > step;
}

void
intrude_at_every_state(void (*operation)(void), void (*intrusion)(void))
{
    step_through(operation, intrusion, 0, LONG_MAX);
}

long
count_instructions(void (*operation)(void))
{
    return step_through(operation, NULL, LONG_MAX, LONG_MAX);
}

#endif
