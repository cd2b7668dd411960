#include "base/status.h"

#include <errno.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/compiler.h"
#include "base/limits.h"

void
sdei_log(const char *function, const char *event, const char *cause)
{
    if (!_sde_be_verbose)
        return;

    const char *parts[] = {"libsde: ", function, "(", event ? event : "", "): ", cause, "\n"};
    struct iovec line[SDEI_COUNT_OF(parts)];
    int saved_errno = errno;

    for (size_t i = 0; i < SDEI_COUNT_OF(parts); i++)
        line[i] = (struct iovec){(void *)parts[i], strnlen(parts[i], SDEI_MAX_NAME)};
    while (writev(STDERR_FILENO, line, SDEI_COUNT_OF(line)) < 0 && errno == EINTR)
        continue;
    errno = saved_errno;
}
