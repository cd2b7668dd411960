#include "base/memory.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/compiler.h"

enum {
    SMALL_PAGE = 4096,
    SLAB_SIZE = 64 * 1024,
    LARGEST_SHARED_PIECE = SLAB_SIZE / 8,
};

struct slab {
    struct slab *next;
    _Atomic size_t used; /* any thread adds; may pass SLAB_SIZE */
};

/* A lock-free bump allocator. Every slab stays listed, for leak checkers to find. */
struct arena {
    _Atomic(struct slab *) slabs; /* the head is being filled */
    _Atomic(struct slab *) large; /* one piece each */
    size_t alignment;
    void *(*obtain)(size_t size);
};

bool (*sdei_allocation_fails)(void);
static _Atomic int64_t bytes_held;

static bool
fault_injected(void)
{
    return SDEI_UNLIKELY(sdei_allocation_fails) && sdei_allocation_fails();
}

static void
account(size_t gained, size_t lost)
{
    atomic_fetch_add_explicit(&bytes_held, (int64_t)(gained - lost), memory_order_relaxed);
}

int64_t
sdei_bytes_held(void)
{
    return SDEI_LOAD(&bytes_held);
}

void *
sdei_alloc_for_caller(size_t size)
{
    return fault_injected() ? NULL : malloc(size ? size : 1);
}

void *
sdei_alloc(size_t size)
{
    return sdei_resize(NULL, size);
}

void *
sdei_alloc_zeroed(size_t size)
{
    void *memory = fault_injected() ? NULL : calloc(1, size);

    account(malloc_usable_size(memory), 0);
    return memory;
}

void *
sdei_resize(void *memory, size_t size)
{
    size_t before = malloc_usable_size(memory);
    void *resized = fault_injected() ? NULL : realloc(memory, size ? size : 1);

    if (resized)
        account(malloc_usable_size(resized), before);
    return resized;
}

void
sdei_free(void *memory)
{
    if (!memory)
        return;
    account(0, malloc_usable_size(memory));
    free(memory);
}

void *
sdei_map(size_t size)
{
    if (fault_injected())
        return NULL;

    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        return NULL;
    account(size, 0);
    return memory;
}

void
sdei_unmap(void *memory, size_t size)
{
    munmap(memory, size);
    account(0, size);
}

/* One call is several times cheaper than a fault for each page. An old kernel just refuses. */
static void *
prefault(void *memory, size_t size)
{
#ifdef MADV_POPULATE_WRITE
    size_t skip = -(uintptr_t)memory % SMALL_PAGE;

    if (memory && size >= SLAB_SIZE)
        madvise((char *)memory + skip, (size - skip) / SMALL_PAGE * SMALL_PAGE,
                MADV_POPULATE_WRITE);
#endif
    return memory;
}

void *
sdei_alloc_block(size_t size)
{
    if (size % SDEI_HUGE_PAGE != 0)
        return prefault(sdei_alloc(size), size);

    void *memory = fault_injected() ? NULL : aligned_alloc(SDEI_HUGE_PAGE, size);

    if (!memory)
        return NULL;
    account(size, 0);
    madvise(memory, size, MADV_HUGEPAGE);
    return prefault(memory, size);
}

void
sdei_free_block(void *memory, size_t size)
{
    if (size % SDEI_HUGE_PAGE != 0) {
        sdei_free(memory);
    } else if (memory) {
        account(0, size);
        free(memory);
    }
}

static void *
alloc_slab(size_t size)
{
    void *memory = sdei_alloc_block(size);

    return memory ? memset(memory, 0, size) : NULL;
}

static void *
take_from_new_slab(struct arena *arena, size_t size)
{
    bool is_large = size > LARGEST_SHARED_PIECE;
    size_t header = arena->alignment > sizeof(struct slab) ? arena->alignment : sizeof(struct slab);
    struct slab *slab = arena->obtain(is_large ? header + size : SLAB_SIZE);

    if (!slab)
        return NULL;
    atomic_init(&slab->used, header + size);
    SDEI_PUSH(is_large ? &arena->large : &arena->slabs, slab);
    return (char *)slab + header;
}

static void *
take(struct arena *arena, size_t size)
{
    struct slab *slab = atomic_load(&arena->slabs);

    if (fault_injected())
        return NULL;
    size = (size + arena->alignment - 1) & ~(arena->alignment - 1);
    if (slab && size <= LARGEST_SHARED_PIECE) {
        size_t offset = atomic_fetch_add(&slab->used, size);

        if (offset + size <= SLAB_SIZE)
            return (char *)slab + offset;
    }
    return take_from_new_slab(arena, size);
}

void *
sdei_keep(size_t size)
{
    static struct arena heap = {.alignment = sizeof(uint64_t), .obtain = alloc_slab};

    return take(&heap, size);
}

void *
sdei_keep_lines(size_t size)
{
    static struct arena pages = {.alignment = SDEI_CACHE_LINE, .obtain = sdei_map};

    return take(&pages, size);
}

const char *
sdei_keep_text(const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = sdei_keep(size);

    return copy ? memcpy(copy, text, size) : NULL;
}
