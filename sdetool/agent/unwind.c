#include "agent/unwind.h"

#include <signal.h>
#include <unwind.h>

#include "agent/modules.h"

enum {
    MOST_OWN_FRAMES = 32,
    NEEDED_STACK = 4096,
};

struct walk {
    uintptr_t first; /* the frames inside this one are ours and libsde's */
    size_t skipped;
    struct backtrace *backtrace;
};

bool
unwind_has_room(void)
{
    stack_t stack;

    return sigaltstack(NULL, &stack) != 0 || !(stack.ss_flags & SS_ONSTACK) ||
           (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack.ss_sp >= NEEDED_STACK;
}

/* Compares byte by byte, since the code's mapping may end soon. */
static bool
starts_with(uintptr_t code, const char *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (((const volatile char *)code)[i] != bytes[i])
            return false;
    return true;
}

/* Whether this is a signal's frame, and the signal came at an address that is no module's. The
 * unwinder would read the code there, and so repeat the fault of a call through a bad pointer. The
 * frame is known by its return address, which has the instructions that call rt_sigreturn. */
static bool
leads_to_wild_jump(struct _Unwind_Context *context, uintptr_t address)
{
    uintptr_t frame = _Unwind_GetCFA(context);

#if defined(__x86_64__)
    return starts_with(address, "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", 9) &&
           !modules_have((uintptr_t)((const ucontext_t *)frame)->uc_mcontext.gregs[REG_RIP]);
#elif defined(__aarch64__)
    return starts_with(address, "\x68\x11\x80\xd2\x01\x00\x00\xd4", 8) &&
           !modules_have(((const ucontext_t *)(frame + sizeof(siginfo_t)))->uc_mcontext.pc);
#else
    (void)frame, (void)address, (void)starts_with;
    return false;
#endif
}

/* A frame that a signal interrupted has no return address, so it gets one just past its place. */
static _Unwind_Reason_Code
add_frame(struct _Unwind_Context *context, void *user)
{
    struct walk *walk = user;
    struct backtrace *backtrace = walk->backtrace;
    int was_interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &was_interrupted);

    if (!backtrace->depth && address != walk->first)
        return ++walk->skipped < MOST_OWN_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
    if (address)
        backtrace->addresses[backtrace->depth++] = address + (was_interrupted != 0);
    return address && backtrace->depth < MAX_STACK_DEPTH && !leads_to_wild_jump(context, address)
               ? _URC_NO_REASON
               : _URC_END_OF_STACK;
}

void
unwind_from(const void *first, struct backtrace *backtrace)
{
    backtrace->depth = 0;
    _Unwind_Backtrace(add_frame, &(struct walk){(uintptr_t)first, 0, backtrace});
    if (!backtrace->depth) /* unwinding failed */
        backtrace->addresses[backtrace->depth++] = (uintptr_t)first;
}
