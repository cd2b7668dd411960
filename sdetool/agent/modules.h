/* The programs and shared libraries that stacks run through. Each gets a block in the arena when it
 * is first met, since it may be unloaded later and another put in its place. */
#pragma once

#include "layout/services.h"

void modules_start(const struct sdei_services *services);

/* Saves a run of frames in one module from looking it up again. Start with a zeroed one. */
struct module_cache {
    const void *object;
    uint64_t number;
};

/* It never calls malloc. With glibc 2.35 or later, it takes no lock of the loader's either. */
struct sdei_frame modules_locate(uintptr_t return_address, struct module_cache *cache);
