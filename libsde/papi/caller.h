/* libpapi sends the same "reset" for a start, a reset and an accum, and the same "read" for a
 * read, an accum and a stop. The call stack is the only thing that tells them apart. */
#pragma once

#include "papi/libpapi.h"

/* A fixed place in the calling function's frame, which costs it no frame pointer. */
#define SDEI_OWN_FRAME() __builtin_dwarf_cfa()

/* Use directly inside an sde_ti_ function. Signal-safe. */
#define SDEI_PAPI_CALLER() sdei_papi_caller(SDEI_OWN_FRAME(), __builtin_return_address(0))

/* The same, given that function's frame and return address. `frame` is used only as a position on
 * the stack, so the function may pass it on in a tail call. */
enum sdei_papi_call sdei_papi_caller(const void *frame, const void *return_address);
