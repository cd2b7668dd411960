#include "papi/dispatcher.h"

#include <signal.h>
#include <string.h>

#include "base/lock.h"
#include "base/memory.h"
#include "papi/interrupted.h"
#include "papi/owner.h"
#include "papi/scratch.h"

/* One call of the dispatcher. It lives on the calling thread's stack. */
struct sdei_dispatcher_run {
    const struct sdei_dispatch *dispatch;
    bool is_reading, is_called_off;
};

/* Threads that arm write these, and several may search at once. One of them could mistake the
 * dispatcher for the host's own action on SIGRTMIN, so all restore the action that the first
 * saw. */
static _Atomic(void (*)(int, siginfo_t *, void *)) dispatcher;
static _Atomic(const struct sigaction *) hosts_action;
static _Atomic bool has_searched;

static void
take_dispatcher(void)
{
    const struct sigaction *hosts = atomic_load(&hosts_action);
    struct sigaction present;

    if (sigaction(SIGRTMIN, NULL, &present) == 0 && present.sa_sigaction != hosts->sa_sigaction &&
        (present.sa_flags & SA_SIGINFO)) {
        atomic_store(&dispatcher, present.sa_sigaction);
        sigaction(SIGRTMIN, hosts, NULL);
    }
}

void
sdei_dispatcher_find(bool is_essential)
{
    struct sigaction present, *copy;

    if (atomic_load(&has_searched) || sigaction(SIGRTMIN, NULL, &present) != 0 ||
        (!is_essential && present.sa_handler != SIG_DFL && present.sa_handler != SIG_IGN) ||
        !(copy = sdei_alloc_forever(sizeof *copy)))
        return;
    *copy = present;
    atomic_compare_exchange_strong(&hosts_action, &(const struct sigaction *){NULL}, copy);
    sdei_scratch_arm(take_dispatcher);
    atomic_store(&has_searched, true);
}

bool
sdei_dispatcher_is_found(void)
{
    return atomic_load(&dispatcher);
}

static void
end_reading(struct sdei_dispatcher_run *run)
{
    if (run->is_reading)
        sdei_busy_end();
    run->is_reading = false;
}

static bool
run_at(const struct sdei_dispatch *dispatch, ucontext_t *context)
{
    struct sdei_dispatcher_run run = {dispatch, .is_reading = true},
                               *outer = sdei_owner->innermost_run;
    siginfo_t details = {0};

    sdei_busy_begin(); /* until its reads are over, as it may hold libpapi's lock for them */
    sdei_owner->innermost_run = &run;
    atomic_load (&dispatcher)(SIGRTMIN, &details, context);
    sdei_owner->innermost_run = outer;
    end_reading(&run);
    return !run.is_called_off;
}

bool
sdei_dispatcher_run(const struct sdei_dispatch *dispatch)
{
    ucontext_t here;

    if (dispatch->context && !dispatch->address)
        return run_at(dispatch, dispatch->context);
    getcontext(&here);
    if (dispatch->address)
        memcpy(&SDEI_CONTEXT_PC(&here), &dispatch->address, sizeof(void *));
    return run_at(dispatch, &here);
}

bool
sdei_dispatcher_answer_read(uint32_t id, long long *output)
{
    struct sdei_dispatcher_run *run = sdei_owner->innermost_run;

    if (!run || !run->is_reading)
        return false;
    if (id == run->dispatch->id) {
        run->is_called_off = atomic_load(run->dispatch->visits) != run->dispatch->visits_before;
        if (!run->is_called_off && run->dispatch->latest)
            *output = run->dispatch->latest;
    }
    return true;
}

bool
sdei_dispatcher_should_check(uint32_t id)
{
    struct sdei_dispatcher_run *run = sdei_owner ? sdei_owner->innermost_run : NULL;

    if (run)
        end_reading(run);
    return run && id == run->dispatch->id && !run->is_called_off;
}
