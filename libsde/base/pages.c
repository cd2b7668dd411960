#include "base/pages.h"

#include <errno.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/sanitizers.h"

#ifdef SYS_mmap2
#define MAP_CALL SYS_mmap2
#else
#define MAP_CALL SYS_mmap
#endif

/* ThreadSanitizer cannot see these raw system calls. Each unmapping releases this dummy object and
 * each mapping acquires it, so that the reuse of an address is not reported as a race. */
static char address_space;

static char *
map(size_t size)
{
    long address =
        syscall(MAP_CALL, NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);

    return address == -1 ? NULL : (char *)address;
}

/* Maps one huge page too many and trims both ends, so that the result is aligned to a huge page. */
static char *
map_huge(size_t size)
{
    char *memory = map(size + SDEI_HUGE_PAGE);
    size_t skipped = -(uintptr_t)memory % SDEI_HUGE_PAGE;

    if (!memory)
        return NULL;
    if (skipped)
        syscall(SYS_munmap, memory, skipped);
    memory += skipped;
    syscall(SYS_munmap, memory + size, SDEI_HUGE_PAGE - skipped);
    syscall(SYS_madvise, memory, size, MADV_HUGEPAGE);
    return memory;
}

void *
sdei_pages_map(size_t size, unsigned flags)
{
    int saved_errno = errno;
    char *memory =
        (flags & SDEI_PAGES_PREFAULT) && size % SDEI_HUGE_PAGE == 0 ? map_huge(size) : map(size);

#ifdef MADV_POPULATE_WRITE
    /* One call is several times cheaper than a fault for each page. An old kernel just refuses. */
    if (memory && (flags & SDEI_PAGES_PREFAULT))
        syscall(SYS_madvise, memory, size, MADV_POPULATE_WRITE);
#endif
    if (memory && (flags & SDEI_PAGES_SCANNED) && __lsan_register_root_region)
        __lsan_register_root_region(memory, size);
    sdei_sanitizer_acquire(&address_space);
    errno = saved_errno;
    return memory;
}

void
sdei_pages_unmap(void *memory, size_t size, unsigned flags)
{
    if ((flags & SDEI_PAGES_SCANNED) && __lsan_unregister_root_region)
        __lsan_unregister_root_region(memory, size);
    sdei_sanitizer_release(&address_space);
    syscall(SYS_munmap, memory, size);
}
