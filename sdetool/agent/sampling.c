#include "agent/sampling.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/setup.h"
#include "agent/stacks.h"
#include "layout/launch.h"
#include "protocol/settings.h"

enum {
    MOST_TURNS = 1 << 24,
};

/* sampling_start() sets both, the second last. The thread that takes the turn clears the second. */
static char turns_path[PATH_MAX];
static _Atomic(const struct sdei_services *) awaiting_turn;

static uint64_t
seed_of_rank(void)
{
    static const char *const variables[] = {SDEI_LAUNCH_VARIABLES};
    uint64_t seed = (uint64_t)number_setting(AGENT_SEED);

    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++)
        if (strstr(variables[i], "_RANK") || strstr(variables[i], "PROCID"))
            seed = seed * 1000003 + (uint64_t)number_setting(variables[i]);
    return seed;
}

bool
sampling_start(const struct sdei_services *library, struct sde_threshold profile)
{
    uint64_t seed = seed_of_rank();
    bool has_started = library->sample(profile.name, (uint64_t)profile.every, seed, stacks_sample);

    snprintf(turns_path, sizeof turns_path, TURNS_FORMAT, secure_getenv(SDEI_TOOL_FOLDER), seed);
    atomic_store(&awaiting_turn, library);
    return has_started;
}

/* Raw calls keep this from being a cancellation point. A write past the limit would be a signal. */
void
sampling_take_turn(void)
{
    const struct sdei_services *library = atomic_exchange(&awaiting_turn, NULL);
    struct rlimit limit;

    if (!library || getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < MOST_TURNS)
        return;

    int saved_errno = errno;
    int file = (int)syscall(SYS_openat, AT_FDCWD, turns_path,
                            O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

    if (file >= 0) {
        off_t turn = syscall(SYS_write, file, "", 1) == 1 ? lseek(file, 0, SEEK_CUR) : 0;

        if (turn > 1) /* negated, to differ from a forked child's salt */
            library->vary_samples((uint64_t)-turn);
        syscall(SYS_close, file);
    }
    errno = saved_errno;
}
