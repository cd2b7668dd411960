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
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/setup.h"
#include "base/sanitizers.h"
#include "protocol/clock.h"

#define LONGEST_SLEEP (100 * NANOSECONDS_PER_MILLISECOND)
#define FORK_PATIENCE (200 * NANOSECONDS_PER_MILLISECOND)
#define FINAL_PATIENCE (2 * NANOSECONDS_PER_SECOND)
#define LONGEST_LEAD (20 * NANOSECONDS_PER_MILLISECOND)

/* Any thread reads and writes all of these. A thread that wants the callbacks called takes a
 * ticket, and waits for `served` to reach it. Both are futexes. */
static _Atomic uint32_t tickets, served;
static _Atomic bool wants_final_values, callbacks_are_retired;
static _Atomic int64_t calling_since; /* while the thread is in the program's callbacks, else 0 */
static _Atomic pid_t running_in;      /* the process in which the thread was started */
static _Atomic pid_t known_process;   /* the last whose start we saw; _Fork tells us nothing */
static _Atomic unsigned forks;        /* in progress */
static _Atomic bool has_stalled_a_fork, is_child;

static _Thread_local __attribute__((tls_model("initial-exec"))) bool is_worker;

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

static void
call_callbacks(bool is_final)
{
    atomic_store(&calling_since, monotonic_now());
    if (has_callbacks())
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

/* The agent samples a little before sdetool does, so that sdetool finds fresh values. */
static int64_t
next_sample(void)
{
    int64_t lead = settings.interval / 4 < LONGEST_LEAD ? settings.interval / 4 : LONGEST_LEAD;

    return settings.interval ? next_tick(settings.epoch - lead, settings.interval) : INT64_MAX;
}

/* No call begins during a fork, or the child could inherit a lock that the callback holds. */
static void *
run_worker(void *unused)
{
    sigset_t none;

    is_worker = true;
    pthread_setname_np(pthread_self(), "sdetool-agent");
    for (int64_t tick = next_sample(); !is_last_thread();) {
        int64_t latest = monotonic_now() + LONGEST_SLEEP;

        wait_for_change(&tickets, serve_tickets(), tick < latest ? tick : latest);
        if (monotonic_now() < tick)
            continue;
        if (!atomic_load(&forks))
            call_callbacks(false);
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
    pthread_t thread;

    if ((__tsan_acquire && atomic_load(&is_child)) ||
        atomic_exchange(&running_in, getpid()) == getpid())
        return;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    int error = pthread_create(&thread, NULL, run_worker, NULL);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        atomic_store(&running_in, 0);
    else
        pthread_detach(thread);
}

/* A call that began earlier counts against the patience too. */
static bool
ask(int64_t patience)
{
    int64_t since = atomic_load(&calling_since);
    int64_t deadline = (since ? since : monotonic_now()) + patience;
    uint32_t ticket = atomic_fetch_add(&tickets, 1) + 1, seen;

    if (is_worker && !since)
        serve_tickets();
    if (!is_worker)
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

    bool is_served = ask(FINAL_PATIENCE);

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

void
worker_before_fork(void)
{
    int saved_errno = errno;

    atomic_fetch_add(&forks, 1);
    if (has_callbacks() && !atomic_load(&has_stalled_a_fork) && !ask(FORK_PATIENCE))
        atomic_store(&has_stalled_a_fork, true);
    errno = saved_errno;
}

void
worker_after_fork(void)
{
    atomic_fetch_sub(&forks, 1);
}

void
worker_forget_parent(void)
{
    if (atomic_load(&has_stalled_a_fork))
        services->disown_callbacks();
    atomic_store(&is_child, true);
    atomic_store(&running_in, 0);
    atomic_store(&forks, 0);
    atomic_store(&calling_since, 0);
    atomic_store(&wants_final_values, false);
    atomic_store(&served, atomic_load(&tickets));
    worker_init();
}
