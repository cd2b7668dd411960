#include "base/lock.h"

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

SDEI_TLS _Atomic uint32_t sdei_busy_depth;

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

bool
sdei_lock(struct sdei_lock *lock, enum sdei_lock_rank rank)
{
    sdei_check_rank(rank);
    for (unsigned attempt = 0;; attempt++) {
        uint32_t holder = SDEI_LOAD(&lock->held_in);

        if (holder != sdei_fork_epoch() && sdei_lock_take_from(lock, rank, holder))
            return holder != 0;
        sdei_back_off(attempt);
    }
}
