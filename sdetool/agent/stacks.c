#include "agent/stacks.h"

#include <sys/mman.h>
#include <unwind.h>

#include "agent/modules.h"
#include "base/hash.h"

enum {
    MAX_STACKS = 1 << 17,
    MAX_PROBES = 64,
    MOST_OWN_FRAMES = 32,
};

/* stacks_start() sets these two. The table is mapped, so that only the pages in use cost memory.
 * Any thread fills a place, with a compare-and-swap. A place is also empty if its block is zeroed,
 * as a fork's child finds them all. */
static const struct sdei_services *library;
static struct {
    _Atomic(struct sdei_stack *) places[MAX_STACKS];
    _Atomic(struct sdei_stack *) lost; /* it stands for those that found no place */
} * table;

struct walk {
    uintptr_t first; /* the frames inside this one are ours and libsde's */
    size_t skipped;
    struct backtrace *backtrace;
};

bool
stacks_start(const struct sdei_services *services)
{
    void *memory = mmap(NULL, sizeof *table, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (memory == MAP_FAILED)
        return false;
    library = services;
    table = memory;
    modules_start(services);
    return true;
}

/* A frame that a signal interrupted has no return address, so it gets one just past its place. */
static _Unwind_Reason_Code
add_frame(struct _Unwind_Context *context, void *user)
{
    struct walk *walk = user;
    struct backtrace *backtrace = walk->backtrace;
    int was_interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &was_interrupted);

    if (!backtrace->depth && address != walk->first)
        return ++walk->skipped < MOST_OWN_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
    if (address)
        backtrace->addresses[backtrace->depth++] = address + (was_interrupted != 0);
    return address && backtrace->depth < MAX_STACK_DEPTH ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* Returns the stack that is in the place afterwards. If another thread fills the place first, ours
 * stays in the arena with no weight. */
static struct sdei_stack *
obtain_at(_Atomic(struct sdei_stack *) *place, const struct sdei_frame *frames, size_t depth,
          uint64_t hash)
{
    struct sdei_stack *before = atomic_load(place);

    if (before && before->block.size)
        return before;

    struct sdei_stack *stack =
        library->allocate(SDEI_BLOCK_STACK, sizeof *stack + depth * sizeof *frames);

    if (!stack)
        return NULL;
    stack->hash = hash;
    stack->depth = depth;
    memcpy(stack->frames, frames, depth * sizeof *frames);
    library->add_extra(&stack->block);
    return atomic_compare_exchange_strong(place, &before, stack) ? stack : before;
}

/* Stacks are told apart by modules and offsets, since two plugins may have the same address. */
struct sdei_stack *
stacks_take(const void *address, struct backtrace *backtrace)
{
    struct sdei_frame frames[MAX_STACK_DEPTH];
    struct module_cache cache = {0};

    backtrace->depth = 0;
    _Unwind_Backtrace(add_frame, &(struct walk){(uintptr_t)address, 0, backtrace});
    if (!backtrace->depth) /* unwinding failed */
        backtrace->addresses[backtrace->depth++] = (uintptr_t)address;
    for (size_t i = 0; i < backtrace->depth; i++)
        frames[i] = modules_locate(backtrace->addresses[i], &cache);

    uint64_t hash = XXH3_64bits(frames, backtrace->depth * sizeof *frames);

    for (size_t probe = 0; probe < MAX_PROBES; probe++) {
        struct sdei_stack *stack =
            obtain_at(&table->places[(hash + probe) % MAX_STACKS], frames, backtrace->depth, hash);

        if (!stack || stack->hash == hash)
            return stack;
    }
    return obtain_at(&table->lost, frames, 0, 0);
}

void
stacks_sample(void *address, uint64_t weight)
{
    struct backtrace backtrace;
    struct sdei_stack *stack = stacks_take(address, &backtrace);

    if (stack)
        atomic_fetch_add(&stack->weight, weight);
}
