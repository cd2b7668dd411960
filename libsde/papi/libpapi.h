/* What we use of libpapi. We never link it: it may be absent, static, or loaded after us. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The public function of libpapi on whose behalf a tool-interface function runs. */
enum sdei_papi_call {
    SDEI_PAPI_UNKNOWN, /* the stack could not be unwound */
    SDEI_PAPI_NONE,    /* none of those below: one of libpapi's own timers, say */
    SDEI_PAPI_START,
    SDEI_PAPI_STOP,
    SDEI_PAPI_READ,
    SDEI_PAPI_ACCUM,
    SDEI_PAPI_RESET,
    SDEI_PAPI_ENUMERATE,
    SDEI_PAPI_PROFILE,
    SDEI_PAPI_OTHER, /* another one that takes libpapi's component lock */
};

/* Finds libpapi, given an address inside it. It uses the dynamic loader, so the caller holds no
 * lock. Every use of an event begins with naming or enumerating it, which is when to call. */
void sdei_libpapi_bind(const void *address_inside);

/* The rest is signal-safe. */
enum sdei_papi_call sdei_libpapi_call_at(uintptr_t function);

/* Whether the address is so close to PAPI_accum that it may lie inside it. */
bool sdei_libpapi_may_be_in_accum(uintptr_t address);

/* Whether libpapi holds a lock around reads and resets, under which a handler would hang. */
bool sdei_libpapi_locks(void);

/* Runs the handler of this thread's running set once, if `latest` is past its deadline. */
void sdei_libpapi_check_overflow(uint32_t id, long long latest);
