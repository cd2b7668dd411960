#include "agent/stacks.h"

#include <pthread.h>
#include <sys/mman.h>

#include "agent/modules.h"
#include "agent/unwind.h"
#include "base/hash.h"

enum {
    MAX_STACKS = 1 << 17,
    MAX_PROBES = 64,
    SPARE_WORKSPACES = 256,
};

/* What is too large for the stack of a signal handler or a coroutine. */
struct workspace {
    struct backtrace backtrace;
    struct sdei_frame frames[MAX_STACK_DEPTH];
    struct module_search search;
};

/* stacks_start() sets these two. The table is mapped, so that only the pages in use cost memory.
 * Any thread fills a place, with a compare-and-swap. A place is also empty if its block is zeroed,
 * as a fork's child finds them all. */
static const struct sdei_services *library;
static struct {
    _Atomic(struct sdei_stack *) places[MAX_STACKS];
    _Atomic(struct sdei_stack *) lost; /* it stands for those that could not be kept */
    _Atomic(struct workspace *) spares[SPARE_WORKSPACES]; /* taken and put back by exchange */
} * table;

static void *
map_zeroes(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    return memory == MAP_FAILED ? NULL : memory;
}

bool
stacks_start(const struct sdei_services *services)
{
    library = services;
    table = map_zeroes(sizeof *table);
    modules_start(services);
    return table;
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

static struct sdei_stack *
obtain_lost(void)
{
    return obtain_at(&table->lost, &(struct sdei_frame){0}, 0, 0);
}

/* Stacks are told apart by modules and offsets, since two plugins may have the same address. */
static struct sdei_stack *
obtain_stack(struct workspace *work)
{
    size_t depth = work->backtrace.depth;

    work->search.last_object = NULL;
    for (size_t i = 0; i < depth; i++)
        work->frames[i] = modules_locate(work->backtrace.addresses[i], &work->search);

    uint64_t hash = XXH3_64bits(work->frames, depth * sizeof *work->frames);

    for (size_t probe = 0; probe < MAX_PROBES; probe++) {
        struct sdei_stack *stack =
            obtain_at(&table->places[(hash + probe) % MAX_STACKS], work->frames, depth, hash);

        if (!stack || stack->hash == hash)
            return stack;
    }
    return obtain_lost();
}

void
stacks_take(const void *address, stack_user *use, void *argument)
{
    pthread_t self = pthread_self();
    _Atomic(struct workspace *) *spare =
        &table->spares[XXH3_64bits(&self, sizeof self) % SPARE_WORKSPACES];
    struct workspace *work = NULL;

    if (unwind_has_room() && !(work = atomic_exchange(spare, NULL)))
        work = map_zeroes(sizeof *work);
    if (work)
        unwind_from(address, &work->backtrace);

    struct sdei_stack *stack = work ? obtain_stack(work) : obtain_lost();

    if (stack)
        use(stack, work ? work->backtrace.addresses : NULL, argument);
    if (work && (work = atomic_exchange(spare, work)))
        munmap(work, sizeof *work);
}

static void
add_weight(struct sdei_stack *stack, const uintptr_t *addresses, void *weight)
{
    (void)addresses;
    atomic_fetch_add(&stack->weight, *(const uint64_t *)weight);
}

void
stacks_sample(void *address, uint64_t weight)
{
    stacks_take(address, add_weight, &weight);
}
