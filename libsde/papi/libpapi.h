/* What we use of libpapi. We never link it: it may be absent, static, or loaded after us. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The public function of libpapi on whose behalf an sde_ti_ function runs. Code relies on the
 * order: every value above SDEI_PAPI_NONE is a function that was recognised. */
enum sdei_papi_call {
    SDEI_PAPI_UNKNOWN, /* the stack could not be unwound */
    SDEI_PAPI_NONE,    /* none of those below: one of libpapi's own timers, say */
    SDEI_PAPI_START,
    SDEI_PAPI_STOP,
    SDEI_PAPI_READ,
    SDEI_PAPI_ACCUM,
    SDEI_PAPI_RESET,
    SDEI_PAPI_ENUMERATE,
    SDEI_PAPI_OVERFLOW,
    SDEI_PAPI_PROFILE,
    SDEI_PAPI_OTHER, /* another one that takes libpapi's component lock */
};

/* The functions that we call, or look for on the stack. */
#define SDEI_PAPI_FUNCTIONS(X)                                                                     \
    X(papi_sde_check_overflow_status, SDEI_PAPI_NONE)                                              \
    X(PAPI_is_initialized, SDEI_PAPI_NONE)                                                         \
    X(PAPI_get_component_index, SDEI_PAPI_NONE)                                                    \
    X(PAPI_create_eventset, SDEI_PAPI_NONE)                                                        \
    X(PAPI_assign_eventset_component, SDEI_PAPI_NONE)                                              \
    X(PAPI_overflow, SDEI_PAPI_OVERFLOW)                                                           \
    X(PAPI_cleanup_eventset, SDEI_PAPI_NONE)                                                       \
    X(PAPI_destroy_eventset, SDEI_PAPI_NONE)                                                       \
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

#define SDEI_PAPI_NUMBER(name, call) SDEI_##name,
enum sdei_papi_function {
    SDEI_PAPI_FUNCTIONS(SDEI_PAPI_NUMBER) SDEI_PAPI_FUNCTION_COUNT
};

/* Finds libpapi's functions, given an address inside it. It uses the dynamic loader, so the caller
 * holds no lock. The functions that name and enumerate events call it, since every use of an event
 * begins with one of those. */
void sdei_libpapi_bind(const void *address_inside);

/* Returns NULL until libpapi is bound. This and all the functions below are signal-safe. */
void (*sdei_libpapi_address(enum sdei_papi_function function))(void);

/* Whether libpapi is linked statically, and whether an address lies in a libpapi that is not. */
bool sdei_libpapi_is_static(void);
bool sdei_libpapi_holds(uintptr_t address);

/* False for good if a program hides its libpapi.a, as one that was linked for stock libsde does. */
bool sdei_libpapi_is_bound(void);

/* The call that the function starting at this address stands for. */
enum sdei_papi_call sdei_libpapi_call_at(uintptr_t function);

/* Whether the address is so close to PAPI_accum that it may lie inside it. */
bool sdei_libpapi_may_be_in_accum(uintptr_t address);

/* Whether libpapi holds a lock around reads and resets, as it does after PAPI_thread_init. A
 * handler that called PAPI under that lock would hang. */
bool sdei_libpapi_locks(void);

/* Runs the handler of this thread's running set once, if `latest` is past its deadline. */
void sdei_libpapi_check_overflow(uint32_t id, long long latest);
