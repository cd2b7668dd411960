#include "papi/profile.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

#include "base/lock.h"

struct request {
    uint32_t id;
    long long latest;
};

static _Atomic(void (*)(int, siginfo_t *, void *)) timer_handler; /* any thread, the same value */
static SDEI_TLS const struct request *request_in_progress;

bool
sdei_profile_needs_timer(void)
{
    static atomic_flag has_asked = ATOMIC_FLAG_INIT;

    return !atomic_flag_test_and_set(&has_asked);
}

void
sdei_profile_silence_timer(void)
{
    struct sigaction libpapis;

    if (!atomic_load(&timer_handler) &&
        sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = SIG_IGN}, &libpapis) == 0 &&
        (libpapis.sa_flags & SA_SIGINFO))
        atomic_store(&timer_handler, libpapis.sa_sigaction);
}

static void
set_program_counter(ucontext_t *context, void *address)
{
#if defined(__x86_64__)
    context->uc_mcontext.gregs[REG_RIP] = (greg_t)address;
#elif defined(__aarch64__)
    context->uc_mcontext.pc = (uintptr_t)address;
#else
    (void)context, (void)address;
#endif
}

void
sdei_profile_sample(uint32_t id, long long latest, void *address, ucontext_t *context)
{
    void (*handler)(int, siginfo_t *, void *) = atomic_load(&timer_handler);
    siginfo_t details = {0};
    ucontext_t here;

    if (!handler)
        return;
    getcontext(&here);
    if (address)
        set_program_counter(&here, address);
    sdei_busy_begin(); /* the handler may hold libpapi's lock */
    request_in_progress = &(struct request){id, latest};
    handler(SIGRTMIN, &details, address || !context ? &here : context);
    request_in_progress = NULL;
    sdei_busy_end();
}

bool
sdei_profile_is_sampling(uint32_t id)
{
    return request_in_progress && request_in_progress->id == id;
}

bool
sdei_profile_answer_read(uint32_t id, long long *output)
{
    if (sdei_profile_is_sampling(id))
        *output = request_in_progress->latest;
    return request_in_progress;
}
