/* The loader announces no unloading, but the C++ ABI does: dlclose runs the functions that were
 * given to __cxa_atexit with the object's __dso_handle. That symbol is hidden, but it is a word of
 * the object's data that holds its own address, so we register with each such word. Any that is
 * not the real one simply never fires.
 *
 * Those functions also run at exit, when events must stay for tools to read. So each is followed
 * by one of our own, which then runs first and says that this is an exit. For what was registered
 * before main, the loader finalises the objects earlier still, but the program first of all: so
 * the same function is also registered with the program's own handle. A program that is not
 * position-independent has none, and relies on our not watching objects that cannot be unloaded.
 *
 * The exit uses our functions up, and a later exit handler could then unload the object unseen.
 * So from then on the object is pinned, as the loader pins every object once it runs destructors.
 */
#include "registry/unload.h"

#include "base/memory.h"
#include "registry/loader.h"
#include "registry/lock.h"
#include "registry/remove.h"

int(__cxa_atexit)(void (*function)(void *), void *argument, void *object);

/* Never freed, since functions registered with the wrong words still point to it. */
struct watch {
    struct watch *next;
    struct sdei_range extent;
    bool is_being_pinned, is_pinned; /* a dlclose may get in between the two */
};

static struct watch *watches; /* of the objects still loaded; guarded by the registry lock */

/* The caller holds the registry lock. Returns the link that points to the watch, or to NULL. */
static struct watch **
link_to(const struct watch *watch)
{
    struct watch **link = &watches;

    while (*link && *link != watch)
        link = &(*link)->next;
    return link;
}

static void
note_exit(void *unused)
{
    (void)unused;
    sdei_registry_lock();
    for (struct watch *watch = watches; watch;) {
        if (watch->is_being_pinned) {
            watch = watch->next;
            continue;
        }
        watch->is_being_pinned = true;
        sdei_registry_unlock();
        sdei_loader_pin(watch->extent.start);
        sdei_registry_lock();
        watch->is_pinned = true;
        watch = watches;
    }
    sdei_registry_unlock();
}

static void
note_unloading(void *argument)
{
    struct watch *watch = argument;

    sdei_registry_lock();

    struct watch **link = link_to(watch);
    bool is_unloading = *link && !watch->is_pinned;

    if (is_unloading)
        *link = watch->next;
    sdei_registry_unlock();
    if (is_unloading)
        sdei_remove_all_within(watch->extent);
}

/* It reads data that other threads may be writing, and the sanitizers' padding between. */
__attribute__((no_sanitize("address", "thread"))) static uintptr_t
next_self_pointer(uintptr_t word, uintptr_t end)
{
    for (word = (word + sizeof word - 1) & ~(sizeof word - 1); word + sizeof word <= end;
         word += sizeof word)
        if (*(const volatile uintptr_t *)word == word)
            return word;
    return 0;
}

/* Returns false if memory is out. */
static bool
run_at_unloading(const struct sdei_object *object, void (*function)(void *), void *argument)
{
    enum {
        MAX_CANDIDATES = 64,
    };
    unsigned candidates = 0;

    for (size_t i = 0; i < object->segment_count; i++) {
        const ElfW(Phdr) *segment = &object->segments[i];
        uintptr_t word = object->bias + segment->p_vaddr, end = word + segment->p_filesz;

        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
            continue;
        for (; candidates < MAX_CANDIDATES && (word = next_self_pointer(word, end)); word++) {
            candidates++;
            if (__cxa_atexit(function, argument, (void *)word) != 0)
                return false;
        }
    }
    return true;
}

static bool
guard_against_exit(void)
{
    static _Atomic bool has_program; /* threads that race here only register it twice */
    struct sdei_object program = sdei_loader_program();

    if (!atomic_load(&has_program) && !run_at_unloading(&program, note_exit, NULL))
        return false;
    atomic_store(&has_program, true);
    return __cxa_atexit(note_exit, NULL, NULL) == 0;
}

static bool
is_watched(uintptr_t address)
{
    sdei_registry_lock();

    const struct watch *watch = watches;

    while (watch && !sdei_range_holds(watch->extent, address))
        watch = watch->next;
    sdei_registry_unlock();
    return watch;
}

/* __cxa_atexit may allocate, and the allocator may register events, so the watch is listed first.
 */
struct sdei_status
sdei_unload_watch(uintptr_t address)
{
    struct sdei_object object;

    if (!address || !sdei_loader_find(address, &object) || sdei_loader_is_permanent(&object) ||
        is_watched(address))
        return SDEI_OK;

    struct watch *watch = sdei_keep(sizeof *watch);

    if (!watch)
        return SDEI_NO_MEMORY;
    sdei_registry_lock();
    *watch = (struct watch){.next = watches, .extent = object.extent};
    SDEI_IN_ORDER();
    watches = watch;
    sdei_registry_unlock();
    sdei_fork_hold_off(); /* a child could never exit if __cxa_atexit had left its lock held */

    bool is_registered = run_at_unloading(&object, note_unloading, watch) && guard_against_exit();

    sdei_fork_allow();
    if (is_registered)
        return SDEI_OK;
    sdei_registry_lock();
    if (*link_to(watch))
        *link_to(watch) = watch->next;
    sdei_registry_unlock();
    return SDEI_NO_MEMORY;
}
