#include "waiter.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    /* Processor time, so a busy machine does not make a short call look like a spin. */
    SPIN_NANOSECONDS = 5000000,
};

static void *
make_call(void *argument)
{
    struct waiter *waiter = argument;

    waiter->thread_id = syscall(SYS_gettid);
    waiter->call();
    waiter->has_returned = 1;
    return NULL;
}

static bool
is_asleep(long long thread_id)
{
    char path[64], text[128] = "";

    snprintf(path, sizeof path, "/proc/self/task/%lld/stat", thread_id);

    int file = open(path, O_RDONLY);

    if (file < 0)
        return false;

    bool is_read = read(file, text, sizeof text - 1) > 0;

    close(file);
    return is_read && strstr(text, ") S ");
}

static bool
has_spun(pthread_t thread)
{
    struct timespec used;
    clockid_t clock;

    return pthread_getcpuclockid(thread, &clock) == 0 && clock_gettime(clock, &used) == 0 &&
           (used.tv_sec > 0 || used.tv_nsec > SPIN_NANOSECONDS);
}

bool
is_kept_waiting(struct waiter *waiter, void (*call)(void))
{
    waiter->call = call;
    waiter->thread_id = waiter->has_returned = 0;
    waiter->thread = spawn(make_call, waiter);
    while (!waiter->thread_id ||
           !(waiter->has_returned || is_asleep(waiter->thread_id) || has_spun(waiter->thread)))
        nanosleep(&(struct timespec){.tv_nsec = 10000}, NULL);
    return !waiter->has_returned;
}
