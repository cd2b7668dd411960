#include "base/back_off.h"

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* These are raw system calls, because tools wrap libc's functions, and its nanosleep() is a
 * cancellation point. */
void
sdei_back_off(unsigned attempt)
{
    int saved_errno = errno;

    if (attempt < 16)
        syscall(SYS_sched_yield);
    else
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 100000}, NULL);
    errno = saved_errno;
}
