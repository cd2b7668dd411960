/* Memory that is never freed is cut from slabs, which are large mappings. A small allocation that
 * can be freed is cut from a slab too, and when freed goes to the pool for its size. A large one is
 * a mapping of its own. */
#include "base/memory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"
#include "base/pages.h"
#include "base/pool.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(memory, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(memory, size) ((void)0)
#endif

enum {
    SMALLEST_SLAB = 64 << 10,
    LARGEST_SLAB = 1 << 20, /* below a huge page, which is slow to get in a virtual machine */
    /* Pooled sizes are multiples of SIZE_STEP. Above 128 bytes, there are only STEPS_PER_DOUBLING
     * of them between one power of two and the next. That makes POOL_COUNT sizes in all. */
    SIZE_STEP = 16,
    STEPS_PER_DOUBLING = 4,
    LARGEST_POOLED = 1 << 18,
    POOL_COUNT = 52,
    LARGE_FLAGS = SDEI_PAGES_PREFAULT | SDEI_PAGES_SCANNED,
};

struct slab {
    size_t size;
    _Atomic size_t used; /* any thread adds; it exceeds `size` once a request has not fitted */
};

struct slabs {
    _Atomic(struct slab *) current; /* any thread replaces it when it is full */
    size_t alignment;
    unsigned page_flags;
};

static struct slabs ordinary = {.alignment = SIZE_STEP, .page_flags = LARGE_FLAGS};
static struct slabs lines = {.alignment = SDEI_CACHE_LINE};
static struct slabs shown = {.alignment = SIZE_STEP, .page_flags = SDEI_PAGES_PREFAULT};
static struct slabs shown_lines = {.alignment = SDEI_CACHE_LINE};
static struct sdei_pool pools[POOL_COUNT];
static _Atomic int64_t bytes_kept, bytes_to_free; /* any thread changes and reads these */

bool (*sdei_allocation_fails)(void);

static bool
fault_injected(void)
{
    return SDEI_UNLIKELY(sdei_allocation_fails) && sdei_allocation_fails();
}

static size_t
round_up(size_t size, size_t step)
{
    return (size + step - 1) & ~(step - 1);
}

/* Returns zeroed memory from the current slab, or from a new slab if that one is full. A request
 * for more than a quarter of a slab gets a mapping of its own. `size` is a multiple of the
 * alignment. */
static void *
cut(struct slabs *slabs, size_t size)
{
    for (struct slab *slab = atomic_load(&slabs->current);;) {
        size_t slab_size = slab ? slab->size : SMALLEST_SLAB;

        if (size > slab_size / 4)
            return sdei_pages_map(size, slabs->page_flags);

        size_t offset = slab ? atomic_fetch_add(&slab->used, size) : slab_size;

        if (offset + size <= slab_size)
            return (char *)slab + offset;
        /* Only the first thread to find the slab full maps a larger one. The others cannot wait for
         * it, and if there are many, each would hold a large slab for a moment. */
        if (offset > slab_size)
            slab_size = SMALLEST_SLAB;
        else if (slab && slab_size < LARGEST_SLAB)
            slab_size *= 2;

        struct slab *fresh = sdei_pages_map(slab_size, slabs->page_flags);

        if (!fresh)
            return NULL;
        fresh->size = slab_size;
        atomic_init(&fresh->used, round_up(sizeof *fresh, slabs->alignment));
        if (atomic_compare_exchange_strong(&slabs->current, &slab, fresh))
            slab = fresh;
        else
            sdei_pages_unmap(fresh, slab_size, slabs->page_flags);
    }
}

static void *
keep(struct slabs *slabs, size_t size)
{
    size = round_up(size, slabs->alignment);

    void *memory = fault_injected() ? NULL : cut(slabs, size);

    if (memory)
        atomic_fetch_add_explicit(&bytes_kept, (int64_t)size, memory_order_relaxed);
    return memory;
}

void *
sdei_alloc_forever(size_t size)
{
    return keep(&ordinary, size);
}

void *
sdei_alloc_lines(size_t size)
{
    return keep(&lines, size);
}

void *
sdei_alloc_shown(size_t size, bool needs_own_lines)
{
    return keep(needs_own_lines ? &shown_lines : &shown, size);
}

void *
sdei_alloc_wiped(size_t size)
{
    void *memory = fault_injected() ? NULL : sdei_pages_map(size, SDEI_PAGES_WIPED);

    if (memory)
        atomic_fetch_add_explicit(&bytes_kept, (int64_t)size, memory_order_relaxed);
    return memory;
}

const char *
sdei_copy_text(const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = sdei_alloc_forever(size);

    return copy ? memcpy(copy, text, size) : NULL;
}

/* Rounds a small size up to one that has a pool, and returns that pool. */
static struct sdei_pool *
pool_for(size_t *size)
{
    size_t step = SIZE_STEP, skipped = 0;

    for (; *size > step * STEPS_PER_DOUBLING * 2; step *= 2)
        skipped += STEPS_PER_DOUBLING;
    *size = round_up(*size ? *size : 1, step);
    return &pools[skipped + *size / step - 1];
}

size_t
sdei_alloc_size(size_t size)
{
    if (size <= LARGEST_POOLED)
        pool_for(&size);
    return size;
}

void *
sdei_alloc(size_t size)
{
    size_t taken = size;
    void *memory;

    if (fault_injected())
        return NULL;
    if (size > LARGEST_POOLED)
        memory = sdei_pages_map(size, LARGE_FLAGS);
    else if (!(memory = sdei_pool_take(pool_for(&taken))))
        memory = cut(&ordinary, taken);
    if (!memory)
        return NULL;
    ASAN_POISON_MEMORY_REGION(memory, taken);
    ASAN_UNPOISON_MEMORY_REGION(memory, size);
    atomic_fetch_add_explicit(&bytes_to_free, (int64_t)taken, memory_order_relaxed);
    return memory;
}

void *
sdei_alloc_zeroed(size_t size)
{
    void *memory = sdei_alloc(size);

    return memory && size <= LARGEST_POOLED ? memset(memory, 0, size) : memory;
}

void
sdei_free(void *memory, size_t size)
{
    if (!memory)
        return;
    if (size > LARGEST_POOLED) {
        ASAN_UNPOISON_MEMORY_REGION(memory, round_up(size, SIZE_STEP));
        sdei_pages_unmap(memory, size, LARGE_FLAGS);
    } else {
        ASAN_POISON_MEMORY_REGION(memory, sdei_alloc_size(size));
        sdei_pool_put(pool_for(&size), memory);
    }
    atomic_fetch_sub_explicit(&bytes_to_free, (int64_t)size, memory_order_relaxed);
}

void *
sdei_alloc_for_caller(size_t size)
{
    return fault_injected() ? NULL : malloc(size ? size : 1);
}

int64_t
sdei_bytes_to_free(void)
{
    return SDEI_LOAD(&bytes_to_free);
}

int64_t
sdei_bytes_held(void)
{
    return SDEI_LOAD(&bytes_kept) + sdei_bytes_to_free();
}
