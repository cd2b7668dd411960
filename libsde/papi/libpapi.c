#include "papi/libpapi.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stddef.h>

#include "base/compiler.h"

enum {
    THREAD_LEVEL_INITED = 4,
    ACCUM_SIZE_BOUND = 4096,
};

#define FUNCTIONS(X)                                                                               \
    X(papi_sde_check_overflow_status, SDEI_PAPI_NONE)                                              \
    X(PAPI_is_initialized, SDEI_PAPI_NONE)                                                         \
    X(PAPI_accum, SDEI_PAPI_ACCUM)                                                                 \
    X(PAPI_start, SDEI_PAPI_START)                                                                 \
    X(PAPI_stop, SDEI_PAPI_STOP)                                                                   \
    X(PAPI_read, SDEI_PAPI_READ)                                                                   \
    X(PAPI_read_ts, SDEI_PAPI_READ)                                                                \
    X(PAPI_reset, SDEI_PAPI_RESET)                                                                 \
    X(PAPI_enum_event, SDEI_PAPI_ENUMERATE)                                                        \
    X(PAPI_enum_cmp_event, SDEI_PAPI_ENUMERATE)                                                    \
    X(PAPI_profil, SDEI_PAPI_PROFILE)                                                              \
    X(PAPI_sprofil, SDEI_PAPI_PROFILE)                                                             \
    X(PAPI_write, SDEI_PAPI_OTHER)                                                                 \
    X(PAPI_add_event, SDEI_PAPI_OTHER)                                                             \
    X(PAPI_query_event, SDEI_PAPI_OTHER)                                                           \
    X(PAPI_get_event_info, SDEI_PAPI_OTHER)                                                        \
    X(PAPI_event_code_to_name, SDEI_PAPI_OTHER)                                                    \
    X(PAPI_event_name_to_code, SDEI_PAPI_OTHER)

/* Weak references find a libpapi that was linked statically, where dlsym cannot. Only their
 * addresses are used. */
#define DECLARE(name, call) SDEI_EXPORT __attribute__((weak)) void name(void);
FUNCTIONS(DECLARE)

#define NUMBER(name, call) INDEX_OF_##name,
enum {
    FUNCTIONS(NUMBER) FUNCTION_COUNT
};

#define DESCRIBE(name, call) {#name, name, call},
static const struct {
    const char *name;
    void (*linked)(void);
    enum sdei_papi_call call;
} functions[] = {FUNCTIONS(DESCRIBE)};

/* Threads that race to bind store the same values. */
static _Atomic(void (*)(void)) addresses[FUNCTION_COUNT];
static _Atomic bool is_bound;

void
sdei_libpapi_bind(const void *address_inside)
{
    Dl_info file;

    if (atomic_load(&is_bound))
        return;

    /* Asking the file itself gets past wrappers, PLT stubs and RTLD_LOCAL. The handle is never
     * closed, so the addresses stay good. */
    void *handle =
        dladdr(address_inside, &file) ? dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;

    for (size_t i = 0; i < FUNCTION_COUNT; i++) {
        void (*found)(void) = handle ? (void (*)(void))dlsym(handle, functions[i].name) : NULL;

        atomic_store(&addresses[i], found ? found : functions[i].linked);
    }
    atomic_store(&is_bound, atomic_load(&addresses[INDEX_OF_PAPI_start]) != NULL);
}

enum sdei_papi_call
sdei_libpapi_call_at(uintptr_t function)
{
    if (!atomic_load(&is_bound))
        return SDEI_PAPI_UNKNOWN;
    for (size_t i = 0; function && i < FUNCTION_COUNT; i++)
        if (function == (uintptr_t)atomic_load(&addresses[i]))
            return functions[i].call;
    return SDEI_PAPI_NONE;
}

bool
sdei_libpapi_may_be_in_accum(uintptr_t address)
{
    return address - (uintptr_t)atomic_load(&addresses[INDEX_OF_PAPI_accum]) < ACCUM_SIZE_BOUND;
}

bool
sdei_libpapi_locks(void)
{
    int (*level)(void) = (int (*)(void))atomic_load(&addresses[INDEX_OF_PAPI_is_initialized]);

    return !level || (level() & THREAD_LEVEL_INITED);
}

void
sdei_libpapi_check_overflow(uint32_t id, long long latest)
{
    void (*check)(uint32_t, long long) = (void (*)(uint32_t, long long))atomic_load(
        &addresses[INDEX_OF_papi_sde_check_overflow_status]);

    if (check)
        check(id, latest);
}
