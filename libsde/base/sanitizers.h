/* What a host's sanitizer must be told, since it cannot see into libsde's locks and mappings.
 * Without this it would report races and leaks in a correct program. */
#pragma once

#include <stddef.h>

#include "base/compiler.h"

/* These are NULL unless the sanitizer is in the process. */
SDEI_EXPORT __attribute__((weak)) void __tsan_acquire(void *address);
SDEI_EXPORT __attribute__((weak)) void __tsan_release(void *address);
SDEI_EXPORT __attribute__((weak)) void __lsan_register_root_region(const void *start, size_t size);
SDEI_EXPORT __attribute__((weak)) void __lsan_unregister_root_region(const void *start,
                                                                     size_t size);

/* What a thread did before it released an object happens before what the next does after it has
 * acquired that object. */
static inline void
sdei_sanitizer_acquire(void *object)
{
    if (SDEI_UNLIKELY(__tsan_acquire))
        __tsan_acquire(object);
}

static inline void
sdei_sanitizer_release(void *object)
{
    if (SDEI_UNLIKELY(__tsan_release))
        __tsan_release(object);
}
