#include "agent/signals.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "agent/exits.h"
#include "agent/setup.h"
#include "agent/worker.h"

enum {
    LAST_SECONDS = 3,
};

/* libc has these under other names too, which a program may use without knowing. */
#define FOR_EACH_SETTER(apply)                                                                     \
    apply(signal) apply(__sysv_signal) apply(sysv_signal) apply(bsd_signal) apply(sigset)

typedef sighandler_t setter_function(int number, sighandler_t handler);

#define NEXT_FIELD(name) setter_function *name;
#define FIND_NEXT(name) next.name = (setter_function *)dlsym(RTLD_NEXT, #name);

/* Set at load, since dlsym is not for a vfork's child or a signal handler. */
static struct {
    FOR_EACH_SETTER(NEXT_FIELD)
    int (*sigaction)(int, const struct sigaction *, struct sigaction *);
} next;

static _Atomic bool is_following;
/* The default action that each signal had when we took it, by number. A thread that takes a signal
 * writes it; a program that races with itself over a signal gets either action anyway. */
static struct sigaction defaults[SIGTERM + 1];

__attribute__((constructor)) static void
find_next_functions(void)
{
    FOR_EACH_SETTER(FIND_NEXT)
    next.sigaction = dlsym(RTLD_NEXT, "sigaction");
}

/* Whatever happens while we save, a timer sends the signal again. It is unblocked here, also
 * because returning may restore a mask that blocks it. The first process of a container only gets
 * here if it was forked from one with our handler, and the signal does nothing to it. */
static void
finish_and_die(int number)
{
    struct sigevent again = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
    sigset_t only;
    int timer;

    next.sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (getpid() == 1)
        return;
    if (syscall(SYS_timer_create, CLOCK_MONOTONIC, &again, &timer) == 0 &&
        syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){.it_value.tv_sec = LAST_SECONDS},
                NULL) == 0)
        worker_allow_hanging(number);
    sigemptyset(&only);
    sigaddset(&only, number);
    exits_save_variables(); /* before a second such signal can end us */
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    exits_finish_abruptly();
    raise(number);
}

/* These signals do not kill the first process of a container, so there they are left alone. */
static void
take_if_default(int number)
{
    struct sigaction ours = {.sa_handler = finish_and_die}, present;
    int saved_errno = errno;

    if ((number != SIGINT && number != SIGTERM && number != SIGHUP) || !atomic_load(&is_following))
        return;
    sigfillset(&ours.sa_mask);
    if (getpid() != 1 && next.sigaction(number, NULL, &present) == 0 &&
        present.sa_handler == SIG_DFL) {
        defaults[number] = present;
        next.sigaction(number, &ours, &present);
        if (present.sa_handler != SIG_DFL) /* another thread has just set its own */
            next.sigaction(number, &present, NULL);
    }
    errno = saved_errno;
}

void
signals_follow(void)
{
    if (!next.sigaction)
        find_next_functions();
    atomic_store(&is_following, true);
    for (int number = SIGHUP; number <= SIGTERM; number++)
        take_if_default(number);
}

AGENT_EXPORT int
sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (!next.sigaction) /* another library's constructor runs before ours */
        find_next_functions();

    int result = next.sigaction(number, action, old);

    if (result == 0 && old && old->sa_handler == finish_and_die && number <= SIGTERM)
        *old = defaults[number];
    if (result == 0 && action)
        take_if_default(number);
    return result;
}

static sighandler_t
set_handler(setter_function *const *setter, int number, sighandler_t handler)
{
    if (!next.sigaction)
        find_next_functions();

    sighandler_t old = (*setter)(number, handler);

    take_if_default(number);
    return old == finish_and_die ? SIG_DFL : old;
}

#define DEFINE_SETTER(name)                                                                        \
    AGENT_EXPORT setter_function interpose_##name __asm__(#name);                                  \
    sighandler_t interpose_##name(int number, sighandler_t handler)                                \
    {                                                                                              \
        return set_handler(&next.name, number, handler);                                           \
    }

FOR_EACH_SETTER(DEFINE_SETTER)
