/* The kernel's ids for threads. These make the system calls themselves, because glibc has gettid()
 * and tgkill() only from 2.30. They are inline so that sdetool's agent can use them too. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Returns the calling thread's id. Signal-safe. */
static inline pid_t
sdei_thread_id(void)
{
    return (pid_t)syscall(SYS_gettid);
}

/* Returns whether the process has no thread with this id. It keeps errno. Signal-safe. */
static inline bool
sdei_thread_id_is_gone(pid_t process, pid_t thread)
{
    int saved_errno = errno;
    bool is_gone = syscall(SYS_tgkill, (long)process, (long)thread, 0L) != 0 && errno == ESRCH;

    errno = saved_errno;
    return is_gone;
}
