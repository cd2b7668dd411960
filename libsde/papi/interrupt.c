#include "papi/interrupt.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    FIRST_CHOICE = 8, /* an offset from SIGRTMIN, since libpapi takes the lowest few signals */
};

/* Threads that race to set these store the same values. */
static _Atomic(void (*)(ucontext_t *)) installed_handler;
static _Atomic int chosen_signal;

static void
on_signal(int number, siginfo_t *details, void *context)
{
    void (*handler)(ucontext_t *) = atomic_load(&installed_handler);
    int saved_errno = errno;

    (void)number, (void)details;
    handler(context);
    errno = saved_errno;
}

static int
take_free_signal(void)
{
    const struct sigaction ours = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};

    for (int number = SIGRTMIN + FIRST_CHOICE; number < SIGRTMAX; number++) {
        struct sigaction present;

        if (sigaction(number, NULL, &present) == 0 &&
            (present.sa_handler == SIG_DFL || present.sa_sigaction == on_signal) &&
            sigaction(number, &ours, NULL) == 0)
            return number;
    }
    return 0;
}

void
sdei_interrupt_send(pid_t thread, void (*handler)(ucontext_t *context))
{
    int saved_errno = errno;

    if (!atomic_load(&chosen_signal)) {
        atomic_store(&installed_handler, handler);
        atomic_store(&chosen_signal, take_free_signal());
    }

    /* An exec resets signal handlers but keeps pending signals, so ours could kill the new program.
     * It does discard pending signals that came from timers, so ours is marked SI_TIMER. */
    siginfo_t details = {.si_signo = atomic_load(&chosen_signal), .si_code = SI_TIMER};

    syscall(SYS_rt_tgsigqueueinfo, getpid(), thread, details.si_signo, &details);
    errno = saved_errno;
}
