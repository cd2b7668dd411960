/* Memory from the kernel. It uses raw system calls, because tools wrap libc's functions in order to
 * count their calls. */
#pragma once

#include <stddef.h>

enum sdei_page_flags {
    SDEI_PAGES_PREFAULT = 1, /* the pages will all be used soon, so fault them in now */
    SDEI_PAGES_SCANNED = 2,  /* leak checkers must scan them for pointers to the host's heap */
};

/* A prefaulted mapping whose size is a multiple of this gets huge pages, if the system has them. */
#define SDEI_HUGE_PAGE ((size_t)2 << 20)

/* Mapping returns zeroed pages, or NULL, and leaves errno alone. Unmapping needs the same size and
 * flags. */
void *sdei_pages_map(size_t size, unsigned flags);
void sdei_pages_unmap(void *memory, size_t size, unsigned flags);
