#include "malloc_wrapper.h"

#include "harness.h"

void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *libc_realloc(void *block, size_t size) __asm__("__libc_realloc");
void libc_free(void *block) __asm__("__libc_free");

static _Alignas(16) char area[1 << 16];
static _Thread_local char *first_place, *next_place;
static _Thread_local void (*volatile current_hook)(void);

void
hook_allocations(void (*hook)(void))
{
    current_hook = hook;
}

static void
run_hook(void)
{
    void (*hook)(void) = current_hook;

    if (hook) {
        current_hook = NULL;
        hook();
        current_hook = hook;
    }
}

void
place_allocations_at(size_t offset)
{
    first_place = next_place = area + offset;
}

size_t
end_placing(void)
{
    size_t placed = (size_t)(next_place - first_place);

    next_place = NULL;
    return placed;
}

static void *
place(size_t size)
{
    char *block = next_place;

    REQUIRE(size + 16 <= (size_t)(area + sizeof area - block));
    next_place += (size + 15) / 16 * 16;
    return memset(block, 0, size);
}

static bool
is_placed(const void *block)
{
    return (uintptr_t)block - (uintptr_t)area < sizeof area;
}

void *
malloc(size_t size)
{
    run_hook();
    return next_place ? place(size) : libc_malloc(size);
}

void *
calloc(size_t count, size_t size)
{
    run_hook();
    return next_place ? place(count * size) : libc_calloc(count, size);
}

void *
realloc(void *block, size_t size)
{
    REQUIRE(!is_placed(block));
    run_hook();
    return libc_realloc(block, size);
}

void
free(void *block)
{
    if (block && !is_placed(block)) {
        run_hook();
        libc_free(block);
    }
}
