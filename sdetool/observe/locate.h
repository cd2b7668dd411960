/* Finding where a process keeps its arena, by libsde's ELF note. It looks only at memory, so the
 * program may be stripped or static, and its files may have been replaced since. */
#pragma once

#include "layout/format.h"
#include "observe/memory.h"

enum module_kind {
    MODULE_UNREADABLE, /* errno says why */
    MODULE_NOT_ELF,
    MODULE_32_BIT,
    MODULE_WITHOUT_NOTE,
    MODULE_WITH_NOTE,
};

/* `start` is where a program or library may be mapped. With a note, it fills in the location. */
enum module_kind locate_arena(struct memory *memory, uint64_t start,
                              struct sdei_location *location);
