#include "base/status.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/compiler.h"
#include "base/limits.h"

/* A raw system call, because tools wrap libc's, and this may run under a lock. */
void
sdei_say(const char *function, const char *event, const char *cause)
{
    const char *parts[] = {"libsde: ", function, "(", event ? event : "", "): ", cause, "\n"};
    struct iovec line[SDEI_COUNT_OF(parts)];
    int saved_errno = errno;

    for (size_t i = 0; i < SDEI_COUNT_OF(parts); i++)
        line[i] = (struct iovec){(void *)parts[i], strnlen(parts[i], SDEI_MAX_NAME)};
    while (syscall(SYS_writev, STDERR_FILENO, line, SDEI_COUNT_OF(line)) < 0 && errno == EINTR)
        continue;
    errno = saved_errno;
}

void
sdei_log(const char *function, const char *event, const char *cause)
{
    if (_sde_be_verbose)
        sdei_say(function, event, cause);
}
