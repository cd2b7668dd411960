#include "agent/stacks.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/setup.h"
#include "base/hash.h"
#include "protocol/format.h"

enum {
    MAX_STACKS = 1 << 17,
    MAX_PROBES = 64,
    OWN_FRAMES = 16,
};

/* They are mapped, so that only the pages in use cost memory, and a child finds them empty. Any
 * thread fills an empty place, with a compare-and-swap. */
static struct tables {
    _Atomic uint64_t modules[MAX_MODULES]; /* the hash of each module's name, by its number */
    _Atomic(struct sdei_stack *) stacks[MAX_STACKS];
    _Atomic(struct sdei_stack *) lost; /* it stands for those that found no place */
} * tables;

bool
stacks_start(void)
{
    void *frame;
    void *memory = mmap(NULL, sizeof *tables, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (memory == MAP_FAILED)
        return false;
    madvise(memory, sizeof *tables, MADV_WIPEONFORK);
    backtrace(&frame, 1); /* its first call loads the unwinder, which a handler should not */
    tables = memory;
    return true;
}

/* Kernels before 4.14 wipe nothing. */
void
stacks_forget_parent(void)
{
    if (tables)
        madvise(tables, sizeof *tables, MADV_DONTNEED);
}

/* The path is copied when it is first met, since its library may be unloaded later. */
static void
add_module(size_t number, const char *name)
{
    char path[PATH_MAX] = "";
    size_t length = 0;

    if (!*name && readlink("/proc/thread-self/exe", path, sizeof path - 1) < 0)
        return;
    if (*name && *name != '/' && getcwd(path, sizeof path - 1)) {
        length = strlen(path);
        path[length++] = '/';
    }
    if (*name && length + strlen(name) < sizeof path)
        memcpy(path + length, name, strlen(name) + 1);

    const char *copy = services->copy_text(path);
    struct sdei_text_block *module =
        copy ? services->allocate(SDEI_BLOCK_MODULE, sizeof *module) : NULL;

    if (!module)
        return;
    module->text = (uintptr_t)copy;
    module->number = (int64_t)number;
    services->add_extra(&module->block);
}

static uint64_t
module_number(const char *name)
{
    uint64_t hash = XXH3_64bits(name, strlen(name)) | 1;

    for (size_t number = 1; number < MAX_MODULES; number++) {
        uint64_t found = 0;

        if (atomic_compare_exchange_strong(&tables->modules[number], &found, hash))
            add_module(number, name);
        if (!found || found == hash)
            return number;
    }
    return 0;
}

/* Before glibc 2.35 there is no way to ask that avoids the loader's lock. */
static const struct link_map *
object_at(const char *address)
{
#ifdef DLFO_EH_SEGMENT_TYPE
    struct dl_find_object found;

    return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map : NULL;
#else
    struct link_map *object = NULL;
    Dl_info unused;

    dladdr1(address, &unused, (void **)&object, RTLD_DL_LINKMAP);
    return object;
#endif
}

/* Returns the stack that is in the place afterwards. If another thread fills the place first, ours
 * stays in the arena with no weight. */
static struct sdei_stack *
fill_place(_Atomic(struct sdei_stack *) *place, void *const *frames, size_t depth, uint64_t hash)
{
    struct sdei_stack *others = NULL;
    struct sdei_stack *stack =
        services->allocate(SDEI_BLOCK_STACK, sizeof *stack + depth * sizeof *stack->frames);

    if (!stack)
        return NULL;
    stack->hash = hash;
    stack->depth = depth;
    for (size_t i = 0; i < depth; i++) {
        const struct link_map *object = object_at((const char *)frames[i] - 1);

        stack->frames[i] =
            (struct sdei_frame){object ? module_number(object->l_name) : 0,
                                (uintptr_t)frames[i] - (object ? object->l_addr : 0)};
    }
    services->add_extra(&stack->block);
    return atomic_compare_exchange_strong(place, &others, stack) ? stack : others;
}

static struct sdei_stack *
obtain_stack(void *const *frames, size_t depth)
{
    uint64_t hash = XXH3_64bits(frames, depth * sizeof *frames);
    struct sdei_stack *stack;

    for (size_t probe = 0; probe < MAX_PROBES; probe++) {
        _Atomic(struct sdei_stack *) *place = &tables->stacks[(hash + probe) % MAX_STACKS];

        if (!(stack = atomic_load(place)))
            stack = fill_place(place, frames, depth, hash);
        if (!stack || stack->hash == hash)
            return stack;
    }
    stack = atomic_load(&tables->lost);
    return stack ? stack : fill_place(&tables->lost, frames, 0, 0);
}

void
stacks_sample(const void *address, uint64_t weight)
{
    void *frames[OWN_FRAMES + MAX_STACK_DEPTH];
    size_t count = (size_t)backtrace(frames, OWN_FRAMES + MAX_STACK_DEPTH), first = 0;

    while (first < count && frames[first] != address)
        first++;
    if (first == count) { /* unwinding failed */
        frames[first = 0] = (void *)address;
        count = 1;
    }

    struct sdei_stack *stack = obtain_stack(
        frames + first, count - first < MAX_STACK_DEPTH ? count - first : MAX_STACK_DEPTH);

    if (stack)
        atomic_fetch_add(&stack->weight, weight);
}
