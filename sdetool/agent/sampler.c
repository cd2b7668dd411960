#include "agent/sampler.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "agent/output.h"
#include "agent/stacks.h"
#include "agent/tracker.h"
#include "protocol/clock.h"

#define IDLE_INTERVAL (100 * NANOSECONDS_PER_MILLISECOND)
#define FORK_PATIENCE (200 * NANOSECONDS_PER_MILLISECOND)
#define CALLBACK_PATIENCE (2 * NANOSECONDS_PER_SECOND)
#define FINISH_PATIENCE (10 * NANOSECONDS_PER_SECOND)

/* Any thread reads and writes these. A task is done once `served` has reached its ticket. */
static _Atomic pid_t running_in; /* a vfork's child shares our memory, but not our thread */
static _Atomic unsigned tasks;
static _Atomic uint64_t tickets, served;
static _Atomic bool callbacks_are_retired, main_has_left;
static _Atomic int64_t calling_since; /* while the thread is in the program's callbacks, else 0 */
static sem_t wake_up;

static _Thread_local __attribute__((tls_model("initial-exec"))) bool is_sampler;

static void
write_sample(enum sample_depth depth)
{
    output_lock();
    tracker_sample(depth);
    stacks_write();
    if (depth == SAMPLE_FINAL && output.has_header) {
        writer_begin(&output, RECORD_END);
        writer_put_time(&output);
    }
    output_flush();
    output_unlock();
}

void
sampler_save(void)
{
    if (sampler_is_running() && !output_is_locked_here())
        write_sample(SAMPLE_CHEAP);
}

void
sampler_finish(void)
{
    if (!output_is_locked_here())
        write_sample(SAMPLE_FINAL);
}

static void
call_callbacks(bool is_final)
{
    atomic_store(&calling_since, monotonic_now());
    if (sampler_may_call_callbacks())
        tracker_refresh_callbacks(is_final);
    atomic_store(&calling_since, 0);
}

/* A sample, even an empty one, cancels the end before it. */
static void
unfinish(void)
{
    output_lock();
    if (output.has_header) {
        writer_begin(&output, RECORD_SAMPLE);
        writer_put_time(&output);
        output_flush();
    }
    output_unlock();
}

static void
do_tasks(void)
{
    uint64_t ticket = atomic_load(&tickets);
    unsigned wanted = atomic_exchange(&tasks, 0);

    if (wanted & (TASK_CALL_CALLBACKS | TASK_CALL_CALLBACKS_FINALLY))
        call_callbacks(wanted & TASK_CALL_CALLBACKS_FINALLY);
    if (wanted & TASK_FINISH)
        sampler_finish();
    if (wanted & TASK_UNFINISH)
        unfinish();
    atomic_store(&served, ticket);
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
    DIR *threads = atomic_load(&main_has_left) ? opendir("/proc/self/task") : NULL;
    int count = 0;

    if (!threads)
        return false;
    for (const struct dirent *entry; (entry = readdir(threads));)
        count += entry->d_name[0] != '.' && !is_polling_thread(threads, entry->d_name);
    closedir(threads);
    return count <= 2;
}

static void *
run_sampler(void *unused)
{
    int64_t interval = settings.interval ? settings.interval : IDLE_INTERVAL;
    int64_t tick = next_tick(settings.epoch, interval);

    is_sampler = true;
    pthread_setname_np(pthread_self(), "sdetool-agent");
    while (!is_last_thread()) {
        int64_t latest = monotonic_now() + IDLE_INTERVAL;
        struct timespec deadline = as_timespec(tick < latest ? tick : latest);

        sem_clockwait(&wake_up, CLOCK_MONOTONIC, &deadline);
        do_tasks();
        if (monotonic_now() < tick)
            continue;
        if (settings.interval)
            call_callbacks(false);
        write_sample(settings.interval ? SAMPLE_ALL : SAMPLE_CHEAP);
        tick = next_tick(settings.epoch, interval);
    }
    return unused;
}

static void
note_that_main_has_left(void *unused)
{
    (void)unused;
    atomic_store(&main_has_left, true);
}

void
sampler_init(void)
{
    static pthread_key_t main_key;
    static bool has_key;

    has_key = has_key || pthread_key_create(&main_key, note_that_main_has_left) == 0;
    if (has_key)
        pthread_setspecific(main_key, &main_key);
    atomic_store(&main_has_left, false);
    atomic_store(&tasks, 0);
    atomic_store(&calling_since, 0);
    sem_init(&wake_up, 0, 0);
}

/* The thread starts with every signal blocked, so that it takes none of the program's. */
void
sampler_start(void)
{
    sigset_t all, before;
    pthread_t thread;

    if (atomic_exchange(&running_in, getpid()) == getpid())
        return;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    int error = pthread_create(&thread, NULL, run_sampler, NULL);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        output_report_error("cannot start the sampling thread", strerror(error));
    else
        pthread_detach(thread);
}

bool
sampler_is_running(void)
{
    return atomic_load(&running_in) == getpid();
}

bool
sampler_ask(enum sampler_task task)
{
    int64_t deadline = monotonic_now() + FINISH_PATIENCE;
    int64_t patience = task == TASK_CALL_CALLBACKS ? FORK_PATIENCE : CALLBACK_PATIENCE;

    if (!sampler_is_running() || output_is_locked_here())
        return true;
    atomic_fetch_or(&tasks, task);

    uint64_t ticket = atomic_fetch_add(&tickets, 1) + 1;

    if (is_sampler)
        do_tasks();
    sem_post(&wake_up);
    while (atomic_load(&served) < ticket) {
        int64_t since = atomic_load(&calling_since), now = monotonic_now();

        if (now > deadline || (since && now > since + patience))
            return false;
        nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
    }
    return true;
}

bool
sampler_may_call_callbacks(void)
{
    return !atomic_load(&callbacks_are_retired) && tracker_has_callbacks();
}

void
sampler_retire_callbacks(void)
{
    atomic_store(&callbacks_are_retired, true);
}
