/* A process that gives up its user or its root can no longer make an arena. A server's worker does
 * that between its fork and its first count, so the arena is made just before. */
#include <dlfcn.h>
#include <unistd.h>

#include "agent/setup.h"

static void
prepare(void)
{
    if (services && services->is_own_process())
        services->open_arena();
}

/* The next function is found at load, since dlsym is not for a vfork's child or a signal handler;
 * or sooner, if another library's constructor needs it. */
#define DEFINE_WRAPPER(name, parameters, arguments, gives_up)                                      \
    static __typeof__(name) *next_##name;                                                          \
                                                                                                   \
    __attribute__((constructor)) static void find_##name(void)                                     \
    {                                                                                              \
        next_##name = dlsym(RTLD_NEXT, #name);                                                     \
    }                                                                                              \
                                                                                                   \
    AGENT_EXPORT int name parameters                                                               \
    {                                                                                              \
        if (!next_##name)                                                                          \
            find_##name();                                                                         \
        if (gives_up)                                                                              \
            prepare();                                                                             \
        return next_##name arguments;                                                              \
    }

/* Root gives nothing up, and may be about to regain the means to make an arena. */
static bool
is_another(uid_t user)
{
    return user != 0 && user != (uid_t)-1 && user != geteuid();
}

DEFINE_WRAPPER(setuid, (uid_t uid), (uid), is_another(uid))
DEFINE_WRAPPER(seteuid, (uid_t uid), (uid), is_another(uid))
DEFINE_WRAPPER(setreuid, (uid_t ruid, uid_t euid), (ruid, euid), is_another(euid))
DEFINE_WRAPPER(setresuid, (uid_t ruid, uid_t euid, uid_t suid), (ruid, euid, suid),
               is_another(euid))
DEFINE_WRAPPER(chroot, (const char *path), (path), true)
