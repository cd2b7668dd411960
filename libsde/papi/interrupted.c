/* We learn whether a signal has interrupted libpapi by unwinding the stack. But a signal can stop
 * code whose unwind tables are wrong, and the unwinder then crashes. Assembly kernels have such
 * tables, and so does the loader's lazy binding on aarch64. So below a signal we unwind only
 * through code that libpapi could have called. Other code can be on top of libpapi only as a signal
 * handler of the host's, and we find that handler's saved context by searching the stack's bytes.
 */
#include "papi/interrupted.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include "papi/libpapi.h"
#include "registry/loader.h"

enum {
    MAX_FRAMES = 24,
    SEARCHED_BYTES = 64 << 10,
    CONTEXT_BYTES = 512, /* enough to hold the fields that we read */
    SMALLEST_PAGE = 4096,
};

/* libpapi calls into whichever objects define these: libc, an allocator or a sanitizer. */
static const char *const callee_names[] = {"gnu_get_libc_version", "malloc", "pthread_mutex_lock"};

/* Where loaded objects have their code. Threads that race to prepare store the same values, and
 * signal handlers read them. */
static struct extent {
    _Atomic uintptr_t start, end;
} callees[SDEI_COUNT_OF(callee_names) + 3], loader; /* the 3 are libpapi, libsde and the vDSO */
static _Atomic bool is_prepared;

static void
note_object(struct extent *extent, uintptr_t address)
{
    struct sdei_object object = sdei_loader_program();

    if (!address)
        return;

    struct sdei_range code = sdei_loader_find(address, &object) || object.segment_count
                                 ? sdei_loader_code(&object)
                                 : (struct sdei_range){0, UINTPTR_MAX}; /* a static program */

    atomic_store(&extent->start, code.start);
    atomic_store(&extent->end, code.end);
}

void
sdei_interrupted_prepare(void)
{
    struct extent *next = callees;

    if (atomic_load(&is_prepared))
        return;
    for (size_t i = 0; i < SDEI_COUNT_OF(callee_names); i++)
        note_object(next++, (uintptr_t)dlsym(RTLD_DEFAULT, callee_names[i]));
    dlerror(); /* clear the error that a static program gets, or the host would find it */
    note_object(next++, (uintptr_t)sdei_libpapi_address(SDEI_PAPI_start));
    note_object(next++, (uintptr_t)note_object);
    note_object(next, getauxval(AT_SYSINFO_EHDR));
    note_object(&loader, getauxval(AT_BASE));
    atomic_store(&is_prepared, true);
}

static bool
holds(const struct extent *extent, uintptr_t address)
{
    return address >= atomic_load(&extent->start) && address < atomic_load(&extent->end);
}

static bool
may_run_under_libpapi(uintptr_t address)
{
    for (size_t i = 0; i < SDEI_COUNT_OF(callees); i++)
        if (holds(&callees[i], address))
            return true;
    return false;
}

/* Whether a handler of the host's is running, and has interrupted code that may be under libpapi.
 * The kernel saved that code's context on the stack, and it begins as ours does. A context that an
 * earlier signal left behind is told apart by its mask: a running handler has blocked more. */
__attribute__((no_sanitize("address", "thread"))) static bool
is_in_handler_over_libpapi(const ucontext_t *own)
{
    uintptr_t start = (uintptr_t)SDEI_CONTEXT_SP(own) & ~(uintptr_t)15;
    unsigned long blocked = own->uc_sigmask.__val[0];

    for (uintptr_t at = start; blocked && start && at < start + SEARCHED_BYTES; at += 16) {
        const ucontext_t *saved = (const ucontext_t *)at;

        /* The kernel reads a mask before it refuses the operation, so this finds the stack's end.
         */
        if ((at == start || (at + CONTEXT_BYTES) % SMALLEST_PAGE == 0) &&
            syscall(SYS_rt_sigprocmask, -1, at + CONTEXT_BYTES, NULL, sizeof(uint64_t)) &&
            errno == EFAULT)
            break;
        if (saved->uc_flags == own->uc_flags && !saved->uc_link &&
            saved->uc_stack.ss_sp == own->uc_stack.ss_sp &&
            (own->uc_stack.ss_sp || (uintptr_t)SDEI_CONTEXT_SP(saved) - at < SEARCHED_BYTES) &&
            (blocked & ~saved->uc_sigmask.__val[0]) &&
            may_run_under_libpapi((uintptr_t)SDEI_CONTEXT_PC(saved)))
            return true;
    }
    return false;
}

struct search {
    unsigned frames;
    bool has_found_call, has_met_libpapi, is_below_signal, has_met_host;
    int is_signal_target; /* whether the last frame seen is one that a signal stopped */
};

static _Unwind_Reason_Code
look_for_call(struct _Unwind_Context *context, void *argument)
{
    struct search *search = argument;
    uintptr_t address = _Unwind_GetIPInfo(context, &search->is_signal_target);

    search->has_met_libpapi |= sdei_libpapi_holds(address);
    /* The loader may be binding a symbol for libpapi, and is a bad place for a handler anyway. */
    search->has_found_call = holds(&loader, address) ||
                             sdei_libpapi_call_at(_Unwind_GetRegionStart(context)) > SDEI_PAPI_NONE;
    search->is_below_signal |= search->is_signal_target;
    search->has_met_host = search->is_below_signal && !may_run_under_libpapi(address);
    return search->has_found_call || search->has_met_host || ++search->frames == MAX_FRAMES
               ? _URC_END_OF_STACK
               : _URC_NO_REASON;
}

enum sdei_interrupted
sdei_papi_interrupted(const ucontext_t *context)
{
    struct search search = {0};

    _Unwind_Backtrace(look_for_call, &search);
#ifndef __x86_64__
    /* The unwinder could not get out of the interrupted code. That may be a PLT stub, which has no
     * unwind table on these CPUs, and libpapi passes through those with its lock held. */
    search.has_found_call |= search.is_signal_target && !search.has_met_host;
#endif
    if (search.has_found_call ||
        (search.has_met_host && context && is_in_handler_over_libpapi(context)))
        return SDEI_IN_LOCKING_CALL;
    return search.has_met_libpapi     ? SDEI_IN_OTHER_CALL
           : sdei_libpapi_is_static() ? SDEI_MAYBE_OUTSIDE
                                      : SDEI_OUTSIDE_LIBPAPI;
}
