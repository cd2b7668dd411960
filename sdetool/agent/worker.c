#include "agent/worker.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/setup.h"
#include "base/sanitizers.h"
#include "protocol/clock.h"

#define LONGEST_SLEEP (100 * NANOSECONDS_PER_MILLISECOND)
#define FORK_PATIENCE (200 * NANOSECONDS_PER_MILLISECOND)
#define START_PATIENCE NANOSECONDS_PER_SECOND
#define FINAL_PATIENCE (2 * NANOSECONDS_PER_SECOND)
#define LONGEST_LEAD (20 * NANOSECONDS_PER_MILLISECOND)

/* Any thread reads and writes all of these. A thread that wants the callbacks called takes a
 * ticket, and waits for `served` to reach it. Both are futexes. */
static _Atomic uint32_t tickets, served;
static _Atomic bool wants_final_values, wants_recheck, callbacks_are_retired;
static _Atomic int64_t calling_since; /* while the thread is in the program's callbacks, else 0 */
static _Atomic pid_t running_in;      /* the process in which the thread was started */
static _Atomic pid_t known_process;   /* the last whose start we saw; _Fork tells us nothing */
static _Atomic unsigned forks;        /* in progress */
static _Atomic uint32_t is_starting;  /* a futex, set until a new thread has reached our code */
static _Atomic uint32_t fork_turn;    /* a futex, set while one of them may have callbacks called */
static _Atomic bool has_stalled_a_fork, is_child, is_dismissed;
static _Atomic pid_t joinable_in; /* storing it publishes `worker` */
static pthread_t worker;

static _Thread_local __attribute__((tls_model("initial-exec"))) bool is_worker, has_fork_turn;
static _Thread_local __attribute__((tls_model("initial-exec"))) int dying_of;
static _Thread_local __attribute__((tls_model("initial-exec"))) int64_t patience_left;

/* Raw futexes are signal-safe, and are not cancellation points. */
static void
wait_for_change(_Atomic uint32_t *word, uint32_t seen, int64_t deadline)
{
    struct timespec until = as_timespec(deadline);

    syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, seen, &until, NULL, FUTEX_BITSET_MATCH_ANY);
}

static void
wake(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

static bool
has_callbacks(void)
{
    return (atomic_load(&selected_needs) & SDEI_NEEDS_CALLING) &&
           !atomic_load(&callbacks_are_retired) && atomic_load(&known_process) == getpid();
}

/* Once forks have stopped waiting, one could come at any time, so only the last call is made. */
static void
call_callbacks(bool is_final)
{
    atomic_store(&calling_since, monotonic_now());

    bool is_recheck = atomic_exchange(&wants_recheck, false);

    if (has_callbacks() && is_recheck)
        services->recheck_callbacks();
    if (has_callbacks() && (is_final || (!is_recheck && !atomic_load(&has_stalled_a_fork))))
        services->call_callbacks(is_final);
    atomic_store(&calling_since, 0);
}

static uint32_t
serve_tickets(void)
{
    uint32_t ticket = atomic_load(&tickets);

    if (ticket != atomic_load(&served)) {
        call_callbacks(atomic_exchange(&wants_final_values, false));
        atomic_store(&served, ticket);
        wake(&served);
    }
    return ticket;
}

static bool
is_polling_thread(DIR *threads, const char *id)
{
    char path[NAME_MAX + sizeof "/comm"], name[sizeof "sde-poll\n"] = "";

    snprintf(path, sizeof path, "%s/comm", id);

    int file = openat(dirfd(threads), path, O_RDONLY | O_CLOEXEC);
    bool is_named = file >= 0 && read(file, name, sizeof name - 1) > 0;

    if (file >= 0)
        close(file);
    return is_named && !strcmp(name, "sde-poll\n");
}

/* After pthread_exit in main, a process ends with its last thread, which must not be ours. The main
 * thread stays listed as a zombie, and libsde's own thread leaves once it is alone. */
static bool
is_last_thread(void)
{
    char path[1];
    bool main_has_left = readlink("/proc/self/exe", path, sizeof path) < 0 && errno == ENOENT;
    DIR *threads = main_has_left ? opendir("/proc/self/task") : NULL;
    int count = 0;

    if (!threads)
        return false;
    for (const struct dirent *entry; (entry = readdir(threads));)
        count += entry->d_name[0] != '.' && !is_polling_thread(threads, entry->d_name);
    closedir(threads);
    return count <= 2;
}

/* The agent samples a little before sdetool does, so that sdetool finds fresh values. With no
 * intervals it still calls the callbacks, since one may be unregistered before the end. */
static int64_t
next_sample(void)
{
    int64_t lead = settings.interval / 4 < LONGEST_LEAD ? settings.interval / 4 : LONGEST_LEAD;

    return settings.interval ? next_tick(settings.epoch - lead, settings.interval)
                             : monotonic_now() + LONGEST_SLEEP;
}

/* No call begins during a fork, or the child could inherit a lock that the callback holds. */
static void *
run_worker(void *unused)
{
    sigset_t none;

    is_worker = true;
    pthread_setname_np(pthread_self(), "sdetool-agent");
    atomic_store(&is_starting, false);
    wake(&is_starting);
    for (int64_t tick = next_sample(); !is_last_thread();) {
        uint32_t ticket = serve_tickets();
        int64_t latest = monotonic_now() + LONGEST_SLEEP;

        if (atomic_load(&is_dismissed))
            return unused;
        wait_for_change(&tickets, ticket, tick < latest ? tick : latest);
        if (monotonic_now() < tick)
            continue;
        if (!atomic_load(&forks))
            call_callbacks(false);
        if (settings.interval)
            services->summarise(false);
        tick = next_sample();
    }
    /* The program's exit handlers may now run on this thread, and should be open to signals. */
    atomic_store(&running_in, 0);
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    return unused;
}

/* ThreadSanitizer would kill the child of a threaded process for starting a thread. */
void
worker_start(void)
{
    sigset_t all, before;
    pthread_attr_t attributes;
    size_t stack_size;

    if ((__tsan_acquire && atomic_load(&is_child)) ||
        atomic_exchange(&running_in, getpid()) == getpid())
        return;
    sigfillset(&all);
    if (dying_of)
        sigdelset(&all, dying_of);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    /* A child's threads do not reuse a stack that is a little smaller than usual. If they did, they
     * would have the pthread_t of a thread that LeakSanitizer thinks is running, and joining them
     * would hang. */
    pthread_attr_init(&attributes);
    pthread_attr_getstacksize(&attributes, &stack_size);
    pthread_attr_setstacksize(&attributes, stack_size - (size_t)getpagesize());
    atomic_store(&is_starting, true);

    int error = pthread_create(&worker, &attributes, run_worker, NULL);

    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error) {
        atomic_store(&is_starting, false);
        atomic_store(&running_in, 0);
    } else {
        atomic_store(&joinable_in, getpid());
    }
}

/* A leak checker would report a thread that is still there. */
void
worker_stop(void)
{
    struct timespec limit = as_timespec(nanoseconds_on(CLOCK_REALTIME) + FORK_PATIENCE);

    if (atomic_exchange(&joinable_in, 0) != getpid())
        return;
    atomic_store(&is_dismissed, true);
    atomic_fetch_add(&tickets, 1);
    wake(&tickets);
    if (is_worker || atomic_load(&calling_since) || pthread_timedjoin_np(worker, NULL, &limit) != 0)
        pthread_detach(worker);
}

/* A sanitizer's handlers of these do not block their signal, but never end the process through us.
 */
static bool
is_taken_by_sanitizer(int number)
{
    return __lsan_register_root_region &&
           (number == SIGSEGV || number == SIGBUS || number == SIGFPE);
}

/* Starting a thread may need a lock that a signal handler has interrupted. A handler runs with its
 * signal blocked, unless it has asked not to. */
static bool
may_be_in_handler(void)
{
    struct sigaction action;
    sigset_t blocked;

    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < NSIG; number++)
        if (!is_taken_by_sanitizer(number) && sigaction(number, NULL, &action) == 0 &&
            ((action.sa_flags & SA_NODEFER) || sigismember(&blocked, number) == 1) &&
            (action.sa_handler != SIG_DFL || (action.sa_flags & (int)SA_RESETHAND)) &&
            action.sa_handler != SIG_IGN)
            return true;
    return false;
}

void
worker_allow_hanging(int fatal_signal)
{
    dying_of = fatal_signal;
}

/* A call that began earlier counts against the patience too. */
static int64_t
deadline_after(int64_t patience)
{
    int64_t since = atomic_load(&calling_since);

    return (since ? since : monotonic_now()) + patience;
}

/* A forked child has no worker until it needs one. */
static bool
ask(int64_t deadline)
{
    uint32_t ticket = atomic_fetch_add(&tickets, 1) + 1, seen;

    if (is_worker && !atomic_load(&calling_since))
        serve_tickets();
    if (!is_worker && atomic_load(&running_in) != getpid() && (dying_of || !may_be_in_handler()))
        worker_start();
    wake(&tickets);
    while ((int32_t)((seen = atomic_load(&served)) - ticket) < 0) {
        if (is_worker || atomic_load(&running_in) != getpid() || monotonic_now() >= deadline)
            return false;
        wait_for_change(&served, seen, deadline);
    }
    return true;
}

bool
worker_call_finally(void)
{
    if (!has_callbacks())
        return true;
    atomic_store(&wants_final_values, true);

    bool is_served = ask(deadline_after(FINAL_PATIENCE));

    atomic_store(&wants_final_values, false);
    return is_served || !atomic_load(&calling_since);
}

void
worker_retire_callbacks(void)
{
    atomic_store(&callbacks_are_retired, true);
}

void
worker_init(void)
{
    atomic_store(&known_process, getpid());
}

/* Forks take turns, or one's calls could be holding a lock as another's child is made. */
static bool
call_for_fork(void)
{
    int64_t deadline = deadline_after(FORK_PATIENCE);

    while (!(has_fork_turn = !atomic_exchange(&fork_turn, true)) && monotonic_now() < deadline)
        wait_for_change(&fork_turn, true, deadline);

    bool is_served = has_fork_turn && ask(deadline);

    patience_left = deadline - monotonic_now();
    return is_served;
}

/* The folder has two links, and one for each thread. */
static bool
has_other_threads(void)
{
    struct stat threads;

    return stat("/proc/self/task", &threads) != 0 || threads.st_nlink > 2 + 2;
}

/* The child measures from the call before the fork, and another thread may have counted since. */
static void
recheck_after_fork(void)
{
    if (atomic_load(&has_stalled_a_fork) || !has_other_threads())
        return;
    atomic_store(&wants_recheck, true);
    if (!ask(monotonic_now() + patience_left))
        atomic_store(&has_stalled_a_fork, true);
}

/* A sanitizer allocates as a thread starts, and a child would inherit its lock held. */
static void
wait_for_start(void)
{
    int64_t deadline = atomic_load(&is_starting) ? monotonic_now() + START_PATIENCE : 0;

    while (atomic_load(&is_starting) && monotonic_now() < deadline)
        wait_for_change(&is_starting, true, deadline);
}

void
worker_before_fork(void)
{
    int saved_errno = errno;

    atomic_fetch_add(&forks, 1);
    wait_for_start();
    if (has_callbacks() && !atomic_load(&has_stalled_a_fork) && !call_for_fork())
        atomic_store(&has_stalled_a_fork, true);
    errno = saved_errno;
}

void
worker_after_fork(void)
{
    int saved_errno = errno;

    if (has_fork_turn) {
        recheck_after_fork();
        has_fork_turn = false;
        atomic_store(&fork_turn, false);
        wake(&fork_turn);
    }
    atomic_fetch_sub(&forks, 1);
    errno = saved_errno;
}

void
worker_forget_parent(void)
{
    if (atomic_load(&has_stalled_a_fork))
        services->disown_callbacks();
    atomic_store(&is_child, true);
    atomic_store(&is_dismissed, false);
    atomic_store(&running_in, 0);
    atomic_store(&forks, 0);
    atomic_store(&is_starting, false);
    atomic_store(&fork_turn, false);
    has_fork_turn = false;
    atomic_store(&calling_since, 0);
    atomic_store(&wants_final_values, false);
    atomic_store(&wants_recheck, false);
    atomic_store(&served, atomic_load(&tickets));
    worker_init();
}
