#include "base/back_off.h"

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Raw system calls: the library's would be cancellation points, and tools wrap them. */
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
