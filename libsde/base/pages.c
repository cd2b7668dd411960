#include "base/pages.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/sanitizers.h"

#ifdef SYS_mmap2
#define MAP_CALL SYS_mmap2
#define OFFSET_UNIT 4096
#else
#define MAP_CALL SYS_mmap
#define OFFSET_UNIT 1
#endif

/* A prefaulted mapping whose size is a multiple of this gets huge pages, if the system has them. */
#define HUGE_PAGE ((size_t)2 << 20)

/* ThreadSanitizer cannot see these raw system calls. Each unmapping releases this dummy object and
 * each mapping acquires it, so that the reuse of an address is not reported as a race. */
static char address_space;

static char *
map_as(void *place, size_t size, long flags, long descriptor, uint64_t offset)
{
    long address = syscall(MAP_CALL, place, size, (long)(PROT_READ | PROT_WRITE), flags, descriptor,
                           (long)(offset / OFFSET_UNIT));

    sdei_sanitizer_acquire(&address_space);
    return address == -1 ? NULL : (char *)address;
}

static char *
map(size_t size)
{
    return map_as(NULL, size, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* Maps one huge page too many and trims both ends, so that the result is aligned to a huge page. */
static char *
map_huge(size_t size)
{
    char *memory = map(size + HUGE_PAGE);
    size_t skipped = -(uintptr_t)memory % HUGE_PAGE;

    if (!memory)
        return NULL;
    if (skipped)
        syscall(SYS_munmap, memory, skipped);
    memory += skipped;
    syscall(SYS_munmap, memory + size, HUGE_PAGE - skipped);
    syscall(SYS_madvise, memory, size, MADV_HUGEPAGE);
    return memory;
}

void *
sdei_pages_map(size_t size, unsigned flags)
{
    int saved_errno = errno;
    char *memory =
        (flags & SDEI_PAGES_PREFAULT) && size % HUGE_PAGE == 0 ? map_huge(size) : map(size);

#ifdef MADV_POPULATE_WRITE
    /* One call is several times cheaper than a fault for each page. An old kernel just refuses. */
    if (memory && (flags & SDEI_PAGES_PREFAULT))
        syscall(SYS_madvise, memory, size, MADV_POPULATE_WRITE);
#endif
    if (memory && (flags & SDEI_PAGES_SCANNED) && __lsan_register_root_region)
        __lsan_register_root_region(memory, size);
    if (memory && (flags & SDEI_PAGES_WIPED))
        syscall(SYS_madvise, memory, size, MADV_WIPEONFORK);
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

void *
sdei_pages_map_file(int descriptor, uint64_t offset, size_t size)
{
    return map_as(NULL, size, MAP_SHARED, descriptor, offset);
}

bool
sdei_pages_replace(void *memory, size_t size)
{
    return map_as(memory, size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
}

/* Futex operations touch a word and change nothing, and every kernel and sandbox allows them. */
static bool
survives_futex(const void *address, long operation, long argument)
{
    int saved_errno = errno;
    uintptr_t word = (uintptr_t)address & -sizeof(uint32_t);
    bool survives =
        syscall(SYS_futex, word, operation, 0L, 0L, word, argument) >= 0 || errno != EFAULT;

    errno = saved_errno;
    return survives;
}

bool
sdei_page_is_readable(const void *address)
{
    return survives_futex(address, FUTEX_CMP_REQUEUE_PRIVATE, 0);
}

bool
sdei_page_is_writable(void *address)
{
    return survives_futex(address, FUTEX_WAKE_OP_PRIVATE,
                          FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0));
}
