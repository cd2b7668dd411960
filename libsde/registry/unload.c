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
struct tracked_object {
    struct tracked_object *next;
    struct sdei_range extent;
    bool is_being_pinned, is_pinned; /* a dlclose may get in between the two */
};

static struct tracked_object
    *tracked_objects; /* of the objects still loaded; guarded by the registry lock */

/* The caller holds the registry lock. Returns the link that points to the tracked, or to NULL. */
static struct tracked_object **
link_to(const struct tracked_object *tracked)
{
    struct tracked_object **link = &tracked_objects;

    while (*link && *link != tracked)
        link = &(*link)->next;
    return link;
}

static void
note_exit(void *unused)
{
    (void)unused;
    sdei_registry_lock();
    for (struct tracked_object *tracked = tracked_objects; tracked;) {
        if (tracked->is_being_pinned) {
            tracked = tracked->next;
            continue;
        }
        tracked->is_being_pinned = true;
        sdei_registry_unlock();
        sdei_loader_pin(tracked->extent.start);
        sdei_registry_lock();
        tracked->is_pinned = true;
        tracked = tracked_objects;
    }
    sdei_registry_unlock();
}

static void
note_unloading(void *argument)
{
    struct tracked_object *tracked = argument;

    sdei_registry_lock();

    struct tracked_object **link = link_to(tracked);
    bool is_unloading = *link && !tracked->is_pinned;

    if (is_unloading)
        *link = tracked->next;
    sdei_registry_unlock();
    if (is_unloading)
        sdei_remove_all_within(tracked->extent);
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
is_tracked(uintptr_t address)
{
    sdei_registry_lock();

    const struct tracked_object *tracked = tracked_objects;

    while (tracked && !sdei_range_holds(tracked->extent, address))
        tracked = tracked->next;
    sdei_registry_unlock();
    return tracked;
}

/* __cxa_atexit may allocate, and the allocator may register events, so the tracked is listed first.
 */
struct sdei_status
sdei_unload_track(uintptr_t address)
{
    struct sdei_object object;

    if (!address || !sdei_loader_find(address, &object) || sdei_loader_is_permanent(&object) ||
        is_tracked(address))
        return SDEI_OK;

    struct tracked_object *tracked = sdei_alloc_forever(sizeof *tracked);

    if (!tracked)
        return SDEI_NO_MEMORY;
    sdei_registry_lock();
    *tracked = (struct tracked_object){.next = tracked_objects, .extent = object.extent};
    SDEI_IN_ORDER();
    tracked_objects = tracked;
    sdei_registry_unlock();
    sdei_fork_hold_off(); /* a child could never exit if __cxa_atexit had left its lock held */

    bool is_registered = run_at_unloading(&object, note_unloading, tracked) && guard_against_exit();

    sdei_fork_allow();
    if (is_registered)
        return SDEI_OK;
    sdei_registry_lock();
    if (*link_to(tracked))
        *link_to(tracked) = tracked->next;
    sdei_registry_unlock();
    return SDEI_NO_MEMORY;
}
