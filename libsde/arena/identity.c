#include "arena/identity.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/compiler.h"
#include "base/hash.h"
#include "base/thread_id.h"
#include "layout/launch.h"

/* A raw system call, because tools wrap libc's to count its calls, or to fake the time. */
static int64_t
nanoseconds_on(clockid_t clock)
{
    struct timespec now = {0};

    syscall(SYS_clock_gettime, clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

int64_t
sdei_monotonic_now(void)
{
    return nanoseconds_on(CLOCK_MONOTONIC);
}

/* It needs to be unique, not secret. A sandbox may kill a process for asking for random bytes. */
uint64_t
sdei_new_nonce(void)
{
    const int64_t parts[] = {sdei_monotonic_now(), nanoseconds_on(CLOCK_REALTIME), sdei_thread_id(),
                             (intptr_t)&parts};

    return XXH3_64bits(parts, sizeof parts);
}

void
sdei_identify_process(struct sdei_header *header)
{
    memcpy(header->magic, SDEI_ARENA_MAGIC, sizeof header->magic);
    header->version = SDEI_ARENA_VERSION;
    header->size = sizeof *header;
    header->pid = (uint32_t)getpid();
    header->started_at = sdei_monotonic_now();
    header->started_on_wall_clock = nanoseconds_on(CLOCK_REALTIME);
    header->nonce = sdei_new_nonce();
    header->nonce_address = (uintptr_t)&header->nonce;
}

/* A variable that does not fit is left out. */
void
sdei_identify_launch(struct sdei_header *header)
{
    static const char *const names[] = {SDEI_LAUNCH_VARIABLES};
    char *end = header->launch;

    for (size_t i = 0; i < SDEI_COUNT_OF(names); i++) {
        const char *value = secure_getenv(names[i]);
        size_t name_length = strlen(names[i]), value_size = value ? strlen(value) + 1 : 0;

        if (!value ||
            name_length + 1 + value_size >= (size_t)(header->launch + sizeof header->launch - end))
            continue;
        ((char *)memcpy(end, names[i], name_length))[name_length] = '=';
        end = (char *)memcpy(end + name_length + 1, value, value_size) + value_size;
    }
}

void
sdei_identify_host(struct sdei_header *header)
{
    struct utsname names = {0};
    long descriptor =
        syscall(SYS_openat, AT_FDCWD, "/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);

    if (descriptor >= 0) {
        syscall(SYS_read, descriptor, header->boot_id, sizeof header->boot_id - 1);
        syscall(SYS_close, descriptor);
    }
    header->boot_id[strcspn(header->boot_id, "\n")] = '\0';
    syscall(SYS_uname, &names);
    memcpy(header->host, names.nodename, sizeof names.nodename);
}
