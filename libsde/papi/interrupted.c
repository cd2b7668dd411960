/* We learn whether a signal has interrupted libpapi by unwinding the stack. But a signal can stop
 * code whose unwind tables are wrong, and the unwinder then crashes. Assembly kernels have such
 * tables, and so does the loader's lazy binding on aarch64. So we unwind out of interrupted code
 * only if libpapi could have called it. */
#include "papi/interrupted.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <unwind.h>

#include "papi/libpapi.h"
#include "registry/loader.h"

enum {
    MAX_FRAMES = 24,
};

/* libpapi calls into whichever objects define these: libc, an allocator or a sanitizer. */
static const char *const callee_names[] = {"gnu_get_libc_version", "malloc", "pthread_mutex_lock"};

/* The address ranges of loaded objects. Threads that race to prepare store the same values, and
 * signal handlers read them. */
static struct extent {
    _Atomic uintptr_t start, end;
} callees[SDEI_COUNT_OF(callee_names)], libpapi, libsde, vdso, loader;
static _Atomic bool is_prepared;

static void
note_object(struct extent *extent, uintptr_t address)
{
    struct sdei_object object = sdei_loader_program();

    if (!address)
        return;
    if (!sdei_loader_find(address, &object) && !object.segment_count)
        object.extent = (struct sdei_range){0, UINTPTR_MAX}; /* a static program */
    atomic_store(&extent->start, object.extent.start);
    atomic_store(&extent->end, object.extent.end);
}

void
sdei_interrupted_prepare(void)
{
    if (atomic_load(&is_prepared))
        return;
    for (size_t i = 0; i < SDEI_COUNT_OF(callees); i++)
        note_object(&callees[i], (uintptr_t)dlsym(RTLD_DEFAULT, callee_names[i]));
    dlerror(); /* clear the error that a static program gets, or the host would find it */
    note_object(&libpapi, (uintptr_t)sdei_libpapi_address(SDEI_PAPI_start));
    note_object(&libsde, (uintptr_t)note_object);
    note_object(&loader, getauxval(AT_BASE));
    note_object(&vdso, getauxval(AT_SYSINFO_EHDR));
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
    return holds(&libpapi, address) || holds(&libsde, address) || holds(&vdso, address);
}

struct search {
    unsigned frames;
    bool may_be_nested, has_found_call, has_met_libpapi;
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
    if (search->is_signal_target && !search->may_be_nested && !may_run_under_libpapi(address)) {
        search->is_signal_target = false;
        return _URC_END_OF_STACK;
    }
    search->may_be_nested &= !search->is_signal_target;
    return search->has_found_call || ++search->frames == MAX_FRAMES ? _URC_END_OF_STACK
                                                                    : _URC_NO_REASON;
}

enum sdei_interrupted
sdei_papi_interrupted(bool may_be_nested)
{
    struct search search = {.may_be_nested = may_be_nested};

    _Unwind_Backtrace(look_for_call, &search);
#ifndef __x86_64__
    /* The unwinder could not get out of the interrupted code. That may be a PLT stub, which has no
     * unwind table on these CPUs, and libpapi passes through those with its lock held. */
    if (search.is_signal_target)
        return SDEI_IN_LOCKING_CALL;
#endif
    if (search.has_found_call || search.has_met_libpapi)
        return search.has_found_call ? SDEI_IN_LOCKING_CALL : SDEI_IN_OTHER_CALL;
    return sdei_libpapi_is_static() ? SDEI_MAYBE_OUTSIDE : SDEI_OUTSIDE_LIBPAPI;
}
