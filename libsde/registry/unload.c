/* The loader does not tell us when it unloads an object, but the C++ ABI does: dlclose runs the
 * functions that were given to __cxa_atexit with the object's __dso_handle. That symbol is hidden,
 * but it is a word of the object's data that holds its own address. So we register note_unloading()
 * with each such word. A registration with the wrong word is never run by dlclose.
 *
 * Those functions also run at exit, when the events must stay for tools to read. Exit functions run
 * in reverse order, so we register note_exit() afterwards, and it runs first. It pins every tracked
 * object, and note_unloading() ignores a pinned one. Pinning is needed because the exit uses up our
 * registrations, so a later exit handler could unload the object unseen.
 *
 * That order fails for what was registered before main: the loader finalises the objects, and so
 * runs note_unloading(), before the exit reaches note_exit(). But it finalises the program first,
 * so note_exit() is also registered with the program's own handle. A program that is not
 * position-independent has no handle, and relies on our not tracking objects that can never be
 * unloaded.
 */
#include "registry/unload.h"

#include "base/memory.h"
#include "registry/loader.h"
#include "registry/lock.h"
#include "registry/remove.h"

int(__cxa_atexit)(void (*function)(void *), void *argument, void *object);

/* A shared object that events point into. The registry lock protects `next` and the flags. It is
 * never freed, since the registrations with the wrong words still point to it. */
struct tracked_object {
    struct tracked_object *next;
    struct sdei_range extent;
    /* Set before and after sdei_loader_pin(), which runs with no lock held. A dlclose between the
     * two may still unload the object. */
    bool is_being_pinned, is_pinned;
};

/* The tracked objects that are still loaded. Protected by the registry lock. */
static struct tracked_object *tracked_objects;

/* Returns the link that points to `tracked`, or the list's final NULL link if it is not listed. The
 * caller holds the registry lock. */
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

/* Returns the address of the next word before `end` that holds its own address, or 0. Sanitizers
 * are off because it reads data that other threads may be writing, and the padding that they put
 * between variables. */
__attribute__((no_sanitize("address", "thread"))) static uintptr_t
next_self_pointer(uintptr_t word, uintptr_t end)
{
    for (word = (word + sizeof word - 1) & ~(sizeof word - 1); word + sizeof word <= end;
         word += sizeof word)
        if (*(const volatile uintptr_t *)word == word)
            return word;
    return 0;
}

/* Registers `function` with each word that may be the object's __dso_handle. Returns false if
 * memory is out. */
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
register_note_exit(void)
{
    /* Whether note_exit() is registered with the program's handle. Any thread sets it, and threads
     * that race only register it twice. */
    static _Atomic bool has_program;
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

/* The object is listed before __cxa_atexit is called. That may call the host's allocator, which may
 * register events and so come back here. */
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
    /* A child that inherited the lock of __cxa_atexit as held could never exit. */
    sdei_fork_hold_off();

    bool is_registered = run_at_unloading(&object, note_unloading, tracked) && register_note_exit();

    sdei_fork_allow();
    if (is_registered)
        return SDEI_OK;
    sdei_registry_lock();
    if (*link_to(tracked))
        *link_to(tracked) = tracked->next;
    sdei_registry_unlock();
    return SDEI_NO_MEMORY;
}
