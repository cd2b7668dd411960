/* Questions and requests to the dynamic loader. The caller holds no lock. */
#pragma once

#include <link.h>

#include "kinds/event.h"

/* A loaded ELF object. */
struct sdei_object {
    uintptr_t bias; /* what was added to the addresses in its headers */
    const ElfW(Phdr) * segments;
    size_t segment_count;
    struct sdei_range extent; /* what its loaded segments span */
};

/* What its executable segments span. The kernel leaves holes in the loader's extent, and other
 * objects may be mapped there. */
struct sdei_range sdei_loader_code(const struct sdei_object *object);

/* The main program. It has no segments if it is statically linked. */
struct sdei_object sdei_loader_program(void);

/* Finds the shared object that holds the address. Returns false if there is none. */
bool sdei_loader_find(uintptr_t address, struct sdei_object *object);

/* True only if the object was loaded with the program, and so can never be unloaded. It may be
 * false for such an object if the program depends on it only indirectly. */
bool sdei_loader_is_permanent(const struct sdei_object *object);

/* Keeps the shared object that holds the address loaded until the process ends. */
void sdei_loader_pin(uintptr_t address);
