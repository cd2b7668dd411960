/* The programs and shared libraries that stacks run through. Each gets a block in the arena when it
 * is first met, since it may be unloaded later and another put in its place. */
#pragma once

#include <limits.h>

#include "layout/services.h"

void modules_start(const struct sdei_services *services);

/* The caller's memory for locating one stack's frames. Set `last_object` to NULL first. */
struct module_search {
    const void *last_object; /* saves a run of frames in one module from looking it up again */
    uint64_t last_number;
    char chunk[4096], line[PATH_MAX], draft[PATH_MAX];
};

/* These never call malloc. With glibc 2.35 or later, they take no lock of the loader's either. */
bool modules_have(uintptr_t address);
struct sdei_frame modules_locate(uintptr_t return_address, struct module_search *search);
