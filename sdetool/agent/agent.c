/* The library that sdetool preloads. It uses only sde.h, and does nothing in a process until that
 * registers an event. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "agent/exits.h"
#include "agent/output.h"
#include "agent/sampler.h"
#include "agent/stacks.h"
#include "agent/tracker.h"

static _Atomic bool is_awake;
static bool callbacks_were_fresh; /* at the last fork; guarded by the lock */

/* Watches last as long as the process. They are kept here, or the program's leak checker would
 * report them. */
static struct sde_watch **volatile watches;

static void
hear(const struct sde_event *event, enum sde_notice notice, void *unused)
{
    (void)unused;
    if (output_is_locked_here())
        return;
    if (notice != SDE_NOTICE_ADDED) {
        tracker_remove(event, notice == SDE_NOTICE_SHUTTING_DOWN);
        return;
    }
    if (tracker_add(event) && !atomic_exchange(&is_awake, true)) {
        sampler_start();
        exits_follow_signals();
    }
    if (sde_event_kind(event) == SDE_KIND_CALLBACK && settings.calls_callbacks)
        exits_follow_callback();
}

static void
on_mark(struct sde_watch *watch, uint64_t vector, uint64_t crossings, void *address, void *every)
{
    (void)vector, (void)address, (void)every;
    tracker_mark(sde_watch_name(watch, 0), crossings);
}

static void
on_profile(struct sde_watch *watch, uint64_t vector, uint64_t crossings, void *address, void *every)
{
    (void)watch, (void)vector;
    if (address)
        stacks_sample(address, crossings * (uintptr_t)every);
}

/* `setting` is N=EVENT. If it cannot be set, the tool sees
 * why from the event's kind. */
static void
open_watch(struct sde_watch **watch, const char *setting, unsigned flags,
           sde_watch_handler *handler)
{
    char *equals;
    int64_t every = strtoll(setting, &equals, 10);
    struct sde_threshold threshold = {equals + (*equals == '='), every};

    if (sde_watch_open(watch, &threshold, 1, flags | SDE_WAIT, handler, (void *)(uintptr_t)every) ==
        SDE_ENOMEM)
        output_report_error(threshold.name, "out of memory");
}

/* A child must know what the callbacks stood at, and cannot safely ask them itself. */
static void
before_fork(void)
{
    bool is_fresh = !sampler_may_call_callbacks() || sampler_ask(TASK_CALL_CALLBACKS);

    sampler_save(); /* daemon() ends the parent in a way that we cannot see */
    output_lock();
    callbacks_were_fresh = is_fresh;
}

static void
after_fork_in_child(void)
{
    writer_abandon(&output);
    tracker_disown_inheritance(callbacks_were_fresh);
    stacks_disown_inheritance();
    output_unlock();
    sampler_init();
    if (atomic_load(&is_awake))
        sampler_start();
}

__attribute__((constructor)) static void
start_agent(void)
{
    if (!output_start())
        return;
    sampler_init();
    exits_init();
    pthread_atfork(before_fork, output_unlock, after_fork_in_child);

    size_t marks = 0;

    while (settings.marks[marks])
        marks++;
    watches = calloc(marks + 1, sizeof(void *));
    if (!watches || sde_listen(hear, NULL) != SDE_OK || (settings.profile && !stacks_start())) {
        output_report_error("cannot start the agent", "out of memory");
        return;
    }
    for (const struct sde_event *event = NULL; (event = sde_event_next(event, NULL));)
        hear(event, SDE_NOTICE_ADDED, NULL);
    for (size_t i = 0; i < marks; i++)
        open_watch(&watches[i + 1], settings.marks[i], 0, on_mark);
    if (settings.profile)
        open_watch(&watches[0], settings.profile, SDE_PER_THREAD, on_profile);
}
