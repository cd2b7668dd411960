#include "agent/breakpoint.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/setup.h"
#include "agent/stacks.h"
#include "base/thread_id.h"
#include "protocol/clock.h"
#include "protocol/settings.h"

enum {
    MOST_NAPS_UNSEEN = 5000, /* sdetool may be on another host, or gone */
};

/* breakpoint_set() sets these. */
static const struct sdei_services *library;
static pid_t tool;
static char tool_link[32]; /* it can be read while sdetool lives, and not once it is a zombie */
static bool has_debugger;

/* A debugger stops here, and so finds the right thread. A raw call is no cancellation point. */
static __attribute__((noinline)) void
nap(void)
{
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NANOSECONDS_PER_MILLISECOND}, NULL);
}

static void (*volatile const beacon)(void) = nap; /* so that the compiler makes no other copy */

static bool
must_wait(struct sdei_break *stop, unsigned naps)
{
    uint32_t state = atomic_load(&stop->state);

    if (state == SDEI_BREAK_WAITING)
        return stop->block.size &&
               (naps < MOST_NAPS_UNSEEN ||
                !atomic_compare_exchange_strong(&stop->state, &state, SDEI_BREAK_ABANDONED));
    return state == SDEI_BREAK_SEEN && (readlink(tool_link, &(char){0}, 1) >= 0 || errno != ENOENT);
}

static void
wait_for_tool(struct sdei_stack *stack, const uintptr_t *addresses, void *unused)
{
    struct sdei_break *stop =
        library->allocate(SDEI_BLOCK_BREAK, sizeof *stop + stack->depth * sizeof *stop->addresses);

    (void)unused;
    if (!stop)
        return;
    stop->tid = (uint32_t)sdei_thread_id();
    stop->stack = (uintptr_t)stack;
    stop->beacon = (uintptr_t)beacon;
    for (size_t i = 0; i < stack->depth; i++)
        stop->addresses[i] = addresses[i];
    if (has_debugger) /* Yama lets only ancestors attach, and gdb is a sibling */
        prctl(PR_SET_PTRACER, (unsigned long)tool, 0L, 0L, 0L);
    library->add_extra(&stop->block);
    for (unsigned naps = 0; must_wait(stop, naps); naps++)
        beacon();
}

static void
hit(void *address)
{
    stacks_take(address, wait_for_tool, NULL);
}

bool
breakpoint_set(const struct sdei_services *found, struct sde_threshold at)
{
    library = found;
    tool = (pid_t)number_setting(AGENT_TOOL);
    snprintf(tool_link, sizeof tool_link, "/proc/%d/exe", tool);
    has_debugger = secure_getenv(AGENT_DEBUGGER);
    return found->break_at(at.name, at.every, hit);
}
