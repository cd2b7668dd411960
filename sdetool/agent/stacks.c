#include "agent/stacks.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "agent/output.h"

enum {
    MAX_STACKS = 1 << 17, /* the tool shows what does not fit as unsampled */
    MAX_PROBES = 64,
    OWN_FRAMES = 16,
};

/* Whoever sets the hash fills in the frames, and then publishes them by listing the stack. */
struct stack {
    _Atomic uint64_t hash;
    _Atomic uint64_t unwritten_weight;
    struct stack *next;
    size_t depth;
    uintptr_t addresses[MAX_STACK_DEPTH]; /* as the module's file has them */
    uint16_t modules[MAX_STACK_DEPTH];    /* 0 if unknown */
};

/* Likewise. A path is copied when first met, since its library may be unloaded later. */
struct module {
    _Atomic uint64_t hash;
    _Atomic bool is_ready;
    bool is_written; /* guarded by the lock */
    char path[PATH_MAX];
};

/* Mapped, so that only the pages in use cost memory. */
static struct tables {
    _Atomic(struct stack *) listed;
    struct module modules[MAX_MODULES];
    struct stack stacks[MAX_STACKS];
} * tables;

bool
stacks_start(void)
{
    void *frame;
    void *memory = mmap(NULL, sizeof *tables, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    backtrace(&frame, 1); /* its first call loads the unwinder, which a handler should not */
    tables = memory == MAP_FAILED ? NULL : memory;
    return tables;
}

static uint16_t
module_number(const char *name)
{
    uint64_t hash = XXH3_64bits(name, strlen(name)) | 1;

    for (size_t number = 1; number < MAX_MODULES; number++) {
        struct module *module = &tables->modules[number];
        uint64_t found = 0;

        if (atomic_compare_exchange_strong(&module->hash, &found, hash)) {
            if (!realpath(name[0] ? name : "/proc/self/exe", module->path))
                snprintf(module->path, sizeof module->path, "%s", name);
            atomic_store(&module->is_ready, true);
        }
        if (!found || found == hash)
            return (uint16_t)number;
    }
    return 0;
}

static void
fill_in(struct stack *stack, void *const *frames, size_t depth)
{
    for (size_t i = 0; i < depth; i++) {
        struct link_map *object = NULL;
        Dl_info unused;

        dladdr1((const char *)frames[i] - 1, &unused, (void **)&object, RTLD_DL_LINKMAP);
        stack->addresses[i] = (uintptr_t)frames[i] - (object ? object->l_addr : 0);
        stack->modules[i] = object ? module_number(object->l_name) : 0;
    }
    stack->depth = depth;
    stack->next = atomic_load(&tables->listed);
    while (!atomic_compare_exchange_weak(&tables->listed, &stack->next, stack))
        continue;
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

    size_t depth = count - first < MAX_STACK_DEPTH ? count - first : MAX_STACK_DEPTH;
    uint64_t hash = XXH3_64bits(frames + first, depth * sizeof *frames) | 1;

    for (size_t probe = 0; probe < MAX_PROBES; probe++) {
        struct stack *stack = &tables->stacks[((hash >> 1) + probe) % MAX_STACKS];
        uint64_t found = 0;

        if (atomic_compare_exchange_strong(&stack->hash, &found, hash))
            fill_in(stack, frames + first, depth);
        if (!found || found == hash) {
            atomic_fetch_add(&stack->unwritten_weight, weight);
            return;
        }
    }
}

/* Returns false if another thread is still copying one of the paths. */
static bool
write_modules_of(const struct stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++) {
        struct module *module = &tables->modules[stack->modules[i]];

        if (!stack->modules[i] || module->is_written)
            continue;
        if (!atomic_load(&module->is_ready))
            return false;
        module->is_written = true;
        writer_begin(&output, RECORD_MODULE);
        writer_put(&output, stack->modules[i]);
        writer_put_text(&output, module->path);
    }
    return true;
}

void
stacks_write(void)
{
    for (struct stack *stack = tables ? atomic_load(&tables->listed) : NULL; stack;
         stack = stack->next) {
        if (!atomic_load(&stack->unwritten_weight) || !write_modules_of(stack))
            continue;
        writer_begin(&output, RECORD_STACK);
        writer_put(&output, atomic_exchange(&stack->unwritten_weight, 0));
        for (size_t i = 0; i < stack->depth; i++) {
            writer_put(&output, stack->modules[i]);
            writer_put(&output, stack->addresses[i]);
        }
    }
}

void
stacks_disown_inheritance(void)
{
    if (tables)
        madvise(tables, sizeof *tables, MADV_DONTNEED);
}
