#include "threshold/poll_thread.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/fork.h"
#include "thread/thread.h"

enum {
    TICK_NANOSECONDS = 1000000,
    TICKS_PER_DOZE = 20, /* it also asks this often whether it is the last thread */
};

/* Every caller of sdei_poll_thread_ensure() stores the same pointer here. */
static _Atomic(const struct sdei_poll_work *) work;
/* The fork epoch in which the thread is running or being started, or 0. Whoever swaps the present
 * epoch in must provide the thread, which clears this as it ends. */
static _Atomic uint32_t running_in;
/* A futex. The polling thread sets it, and any thread clears it to wake that thread. */
static _Atomic uint32_t is_dozing;
/* The polling thread stores its serial here, and the child of a fork reads it. */
static _Atomic uint64_t serial;

static bool
claim(void)
{
    uint32_t epoch = sdei_fork_epoch();

    return atomic_load(&running_in) != epoch && atomic_exchange(&running_in, epoch) != epoch;
}

/* A thread that opens a poll makes is_needed() true, and then reads `running_in`. The polling
 * thread clears `running_in`, and then asks is_needed() again. So either it carries on, or the
 * other thread starts a new one. */
static bool
should_go_on(void)
{
    if (atomic_load(&work)->is_needed())
        return true;
    atomic_store(&running_in, 0);
    return atomic_load(&work)->is_needed() && claim();
}

/* The link count of /proc/self/task is two, plus one for each thread. A main thread that has exited
 * is still counted, and can be told by /proc/self/exe having gone. Reading a file of /proc instead
 * would use one of the host's file descriptors. */
static bool
is_last_thread(void)
{
    struct stat tasks;
    char path[1];
    bool main_has_left = readlink("/proc/self/exe", path, sizeof path) < 0 && errno == ENOENT;

    return stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == 3U + main_has_left;
}

/* A poll that was launched just before `is_dozing` was set sent no wake-up, so this checks the
 * polls once more before it sleeps. */
static void
doze(void)
{
    atomic_store(&is_dozing, true);
    if (!atomic_load(&work)->tick())
        syscall(SYS_futex, &is_dozing, FUTEX_WAIT_PRIVATE, true,
                &(struct timespec){.tv_nsec = TICKS_PER_DOZE * TICK_NANOSECONDS});
    atomic_store(&is_dozing, false);
}

void
sdei_poll_thread_wake(void)
{
    if (atomic_load(&is_dozing) && atomic_exchange(&is_dozing, false))
        syscall(SYS_futex, &is_dozing, FUTEX_WAKE_PRIVATE, 1);
}

static void
unblock_signals(void)
{
    sigset_t none;

    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
}

/* When the last thread returns, glibc calls exit on it. The host's exit handlers then run here,
 * and should be open to signals like any of its code. */
static void
end_process(void)
{
    atomic_load(&work)->tick();
    atomic_store(&serial, 0);
    atomic_store(&running_in, 0);
    unblock_signals();
}

static void *
run_thread(void *unused)
{
    pthread_setname_np(pthread_self(), "sde-poll");
    sdei_fork_allow();
    atomic_store(&serial, sdei_thread_serial());
    for (unsigned ticks = 1; should_go_on(); ticks++) {
        nanosleep(&(struct timespec){.tv_nsec = TICK_NANOSECONDS}, NULL);

        bool is_idle = !atomic_load(&work)->tick();

        if (is_idle)
            doze();
        if ((is_idle || ticks % TICKS_PER_DOZE == 0) && is_last_thread()) {
            end_process();
            break;
        }
    }
    return unused;
}

static void
restart_in_child(void)
{
    if (atomic_load(&serial) == sdei_thread_serial()) { /* the polling thread itself has forked */
        claim();
        unblock_signals();
    } else if (atomic_load(&work)->is_needed()) {
        sdei_report("fork", NULL, sdei_poll_thread_ensure(atomic_load(&work)));
    }
}

struct sdei_status
sdei_poll_thread_ensure(const struct sdei_poll_work *given_work)
{
    static atomic_flag follows_forks = ATOMIC_FLAG_INIT;
    pthread_t thread;

    atomic_store(&work, given_work);
    if (!claim())
        return SDEI_OK;

    /* A sanitizer allocates as a thread starts, and a child would inherit its lock held. */
    sdei_fork_hold_off();

    sigset_t mask = sdei_block_signals(); /* the thread inherits this */
    int error = pthread_create(&thread, NULL, run_thread, NULL);

    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (error) {
        sdei_fork_allow();
        atomic_store(&running_in, 0);
        return (struct sdei_status){SDE_ENOMEM, "cannot start a thread"};
    }
    pthread_detach(thread);
    /* Not a hook of base/hooks.h: starting a thread allocates, so in a child this must run after
     * the fork handler that unlocks the host's allocator, which may be registered after ours. */
    if (!atomic_flag_test_and_set(&follows_forks))
        pthread_atfork(NULL, NULL, restart_in_child);
    return SDEI_OK;
}
