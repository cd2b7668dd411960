/* Memory from the kernel. It bypasses libc's functions, which tools wrap in order to count. */
#pragma once

#include <stddef.h>

enum sdei_page_flags {
    SDEI_PAGES_PREFAULT = 1, /* they will all be used soon */
    SDEI_PAGES_SCANNED = 2,  /* they may hold the only pointer to some of the host's heap */
};

/* A prefaulted multiple of this gets huge pages, where the system has them. */
#define SDEI_HUGE_PAGE ((size_t)2 << 20)

/* Returns zeroed pages, or NULL. Both leave errno alone, and take the same size and flags. */
void *sdei_pages_map(size_t size, unsigned flags);
void sdei_pages_unmap(void *memory, size_t size, unsigned flags);
