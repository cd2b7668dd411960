#include "papi/libpapi.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stddef.h>

#include "base/compiler.h"
#include "registry/loader.h"

enum {
    THREAD_LEVEL_INITED = 4,
    ACCUM_SIZE_BOUND = 4096, /* more bytes than the code of PAPI_accum takes */
};

/* Weak references find a libpapi that was linked statically, where dlsym cannot. Only their
 * addresses are used. */
#define DECLARE(name, call) SDEI_EXPORT __attribute__((weak)) void name(void);
SDEI_PAPI_FUNCTIONS(DECLARE)

#define DESCRIBE(name, call) {#name, name, call},
static const struct {
    const char *name;
    void (*linked)(void);
    enum sdei_papi_call call;
} functions[] = {SDEI_PAPI_FUNCTIONS(DESCRIBE)};

/* Threads that race to bind store the same values. */
static _Atomic(void (*)(void)) addresses[SDEI_PAPI_FUNCTION_COUNT];
static _Atomic uintptr_t extent_start, extent_end; /* of libpapi.so */
static _Atomic bool is_bound;

void
sdei_libpapi_bind(const void *address_inside)
{
    struct sdei_object object;
    Dl_info file;

    if (atomic_load(&is_bound))
        return;

    /* Looking names up in libpapi's own handle finds the real functions, and not a tool's wrappers
     * or PLT stubs, even after an RTLD_LOCAL load. The handle is never closed, so the addresses
     * stay valid. */
    void *handle =
        dladdr(address_inside, &file) ? dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;

    for (size_t i = 0; i < SDEI_PAPI_FUNCTION_COUNT; i++) {
        void (*found)(void) = handle ? (void (*)(void))dlsym(handle, functions[i].name) : NULL;

        atomic_store(&addresses[i], found ? found : functions[i].linked);
    }
    if (sdei_loader_find((uintptr_t)address_inside, &object)) {
        atomic_store(&extent_start, object.extent.start);
        atomic_store(&extent_end, object.extent.end);
    }
    atomic_store(&is_bound, atomic_load(&addresses[SDEI_PAPI_start]) != NULL);
}

void (*sdei_libpapi_address(enum sdei_papi_function function))(void)
{
    return atomic_load(&addresses[function]);
}

bool
sdei_libpapi_is_static(void)
{
    return !atomic_load(&extent_end);
}

bool
sdei_libpapi_holds(uintptr_t address)
{
    return address >= atomic_load(&extent_start) && address < atomic_load(&extent_end);
}

bool
sdei_libpapi_is_bound(void)
{
    return atomic_load(&is_bound);
}

enum sdei_papi_call
sdei_libpapi_call_at(uintptr_t function)
{
    for (size_t i = 0; function && i < SDEI_PAPI_FUNCTION_COUNT; i++)
        if (function == (uintptr_t)atomic_load(&addresses[i]))
            return functions[i].call;
    return SDEI_PAPI_NONE;
}

bool
sdei_libpapi_may_be_in_accum(uintptr_t address)
{
    return address - (uintptr_t)atomic_load(&addresses[SDEI_PAPI_accum]) < ACCUM_SIZE_BOUND;
}

bool
sdei_libpapi_locks(void)
{
    int (*level)(void) = (int (*)(void))atomic_load(&addresses[SDEI_PAPI_is_initialized]);

    return !level || (level() & THREAD_LEVEL_INITED);
}

void
sdei_libpapi_check_overflow(uint32_t id, long long latest)
{
    void (*check)(uint32_t, long long) =
        (void (*)(uint32_t, long long))atomic_load(&addresses[SDEI_papi_sde_check_overflow_status]);

    if (check)
        check(id, latest);
}
