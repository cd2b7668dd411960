/* The library that sdetool preloads. sdetool reads most events from outside, and the agent does
 * only what must run inside the process, once an event that needs it has been selected. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sde.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/breakpoint.h"
#include "agent/exits.h"
#include "agent/marks.h"
#include "agent/sampling.h"
#include "agent/setup.h"
#include "agent/signals.h"
#include "agent/stacks.h"
#include "agent/worker.h"
#include "protocol/settings.h"

static pid_t (*next_fork)(void); /* set at load, since dlsym is not for a signal handler */

AGENT_EXPORT const char *__asan_default_options(void);

/* sdetool also puts the option in ASAN_OPTIONS. A script may overwrite that, and a program may have
 * this function itself. */
const char *
__asan_default_options(void)
{
    return ASAN_OPTION;
}

static bool
is_selected(const char *name, const char *parent_name)
{
    for (char *const *pattern = settings.patterns; *pattern; pattern++)
        if (pattern_matches(*pattern, name) ||
            (parent_name && pattern_matches(*pattern, parent_name)))
            return true;
    return false;
}

static bool
needs_thread(unsigned needs)
{
    return (needs & SDEI_NEEDS_SAMPLING) && settings.interval;
}

static void
meet_needs(unsigned needs)
{
    if (needs & ~atomic_fetch_or(&selected_needs, needs) & SDEI_NEEDS_SAVING)
        signals_follow();
    if (needs_thread(needs) || (needs & SDEI_NEEDS_CALLING))
        worker_start();
    if (needs & SDEI_NEEDS_CALLING)
        exits_follow_callback();
}

/* A child that is killed must not seem to have changed no variable, so it gets an arena at once. */
static void
start_child(void)
{
    unsigned needs = atomic_load(&selected_needs);

    worker_forget_parent();
    if (needs & SDEI_NEEDS_ARENA)
        services->open_arena();
    if (needs_thread(needs))
        worker_start();
}

/* It runs no fork handlers, and must stay signal-safe. So its child calls no callback. */
AGENT_EXPORT pid_t interpose_fork(void) __asm__("_Fork");

pid_t
interpose_fork(void)
{
    if (!next_fork)
        next_fork = dlsym(RTLD_NEXT, "_Fork");
    if (!next_fork || !services)
        return next_fork ? next_fork() : fork();
    services->before_fork();

    pid_t child = next_fork();

    (child ? services->in_parent : services->in_child)();
    if (!child && (atomic_load(&selected_needs) & SDEI_NEEDS_ARENA))
        services->open_arena();
    return child;
}

static void
on_mark(struct sde_watch *watch, uint64_t vector, uint64_t crossings, void *address, void *marker)
{
    (void)vector, (void)address;
    marks_add(marker, sde_watch_name(watch, 0), crossings);
}

/* A watch lasts as long as the process. If the event is of a kind that cannot have one, the tool
 * says so. Returns false if memory is out. */
static bool
open_watches(void)
{
    for (char *const *mark = settings.marks; *mark; mark++) {
        struct sde_threshold threshold = threshold_of(*mark);
        struct marker *marker = marks_new_marker();
        struct sde_watch *watch;

        if (!marker ||
            sde_watch_open(&watch, &threshold, 1, SDE_WAIT, on_mark, marker) == SDE_ENOMEM)
            return false;
    }
    return true;
}

/* It may run inside the host's malloc, or before libc has set `environ`. */
static void
prepare(void)
{
    static _Atomic bool has_run;

    if (!environ || atomic_load(&has_run) || atomic_exchange(&has_run, true))
        return;

    int saved_errno = errno;
    const char *profile = secure_getenv(AGENT_PROFILE), *breakpoint = secure_getenv(AGENT_BREAK);
    const struct sdei_services *found = profile || breakpoint ? find_services() : NULL;
    struct sde_threshold at = threshold_of(breakpoint ? breakpoint : profile ? profile : "");

    if (found && !(stacks_start(found) &&
                   (breakpoint ? breakpoint_set(found, at) : sampling_start(found, at))))
        found->fail(ENOMEM);
    errno = saved_errno;
}

void
sdei_agent_prepare(void)
{
    prepare();
    sampling_take_turn();
}

__attribute__((constructor)) static void
start_agent(void)
{
    static struct sdei_selection selection = {is_selected, meet_needs, false};

    next_fork = dlsym(RTLD_NEXT, "_Fork");
    if (!next_fork)
        dlerror(); /* glibc is older than 2.34; clear the error, or the program would find it */
    prepare();
    if (!setup_agent())
        return;
    selection.calls_callbacks = settings.calls_callbacks;
    worker_init();
    exits_init();
    pthread_atfork(worker_before_fork, worker_after_fork, start_child);
    services->select(&selection);
    if (!open_watches())
        services->fail(ENOMEM);
}
