/* Memory from the kernel. It uses raw system calls, because tools wrap libc's functions in order to
 * count their calls. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum sdei_page_flags {
    SDEI_PAGES_PREFAULT = 1, /* the pages will all be used soon, so fault them in now */
    SDEI_PAGES_SCANNED = 2,  /* leak checkers must scan them for pointers to the host's heap */
    SDEI_PAGES_WIPED = 4,    /* a fork's child finds them zeroed, from Linux 4.14 on */
};

/* Mapping returns zeroed pages, or NULL, and leaves errno alone. Unmapping needs the same size and
 * flags. */
void *sdei_pages_map(size_t size, unsigned flags);
void sdei_pages_unmap(void *memory, size_t size, unsigned flags);

/* The first maps part of a file, shared. The second puts private zeroed pages in the place of a
 * mapping. Both set errno if they fail. */
void *sdei_pages_map_file(int descriptor, uint64_t offset, size_t size);
bool sdei_pages_replace(void *memory, size_t size);

/* These have the kernel try the page that holds an address, so that a failure raises no signal. The
 * second also gives a page of a sparse file its storage. They leave errno alone. */
bool sdei_page_is_readable(const void *address);
bool sdei_page_is_writable(void *address);
