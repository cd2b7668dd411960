/* The loader announces no unloading, but the C++ ABI does: dlclose runs the functions that were
 * given to __cxa_atexit with the object's __dso_handle. That symbol is hidden, but it is a word of
 * the object's data that holds its own address, so we register with each such word. Any that is
 * not the real one simply never fires.
 *
 * Those functions also run at exit, when events must stay for tools to read. So each is followed
 * by one of our own, which then runs first and says that this is an exit. For what was registered
 * before main, the loader finalises the objects earlier still, but the program first of all: so
 * the same function is also registered with the program's own handle.
 */
#include "registry/unload.h"

#include <link.h>
#include <sys/auxv.h>

#include "base/lock.h"
#include "base/memory.h"
#include "registry/remove.h"

enum {
    MAX_CANDIDATES = 64,
};

int __cxa_atexit(void (*function)(void *), void *argument, void *object);

/* Never freed, since functions registered with the wrong words still point to it. */
struct object {
    struct object *next;
    struct sdei_range range;
};

/* All guarded by the registry lock. */
static struct object *watched;
static struct sdei_range last_gap; /* holds no object, as of `loads_at_last_gap` */
static unsigned long long loads_at_last_gap;

static _Atomic bool is_exiting;

struct search {
    uintptr_t address;
    bool wants_program;
    unsigned objects_seen;
    struct sdei_range gap, found;
    unsigned long long loads;
    void *candidates[MAX_CANDIDATES];
    size_t candidate_count;
};

static void
note_exit(void *unused)
{
    (void)unused;
    atomic_store(&is_exiting, true);
}

static void
remove_events_of(void *argument)
{
    struct object *object = argument;

    if (atomic_load(&is_exiting))
        return;
    sdei_lock(SDEI_LOCK_REGISTRY);
    for (struct object **link = &watched; *link; link = &(*link)->next) {
        if (*link == object) {
            *link = object->next;
            break;
        }
    }
    sdei_unlock(SDEI_LOCK_REGISTRY);
    sdei_remove_all_within(object->range);
}

/* It reads data that other threads may be writing, and the sanitizers' padding between. */
__attribute__((no_sanitize("address", "thread"))) static void
find_candidates(struct search *search, uintptr_t start, size_t size)
{
    for (uintptr_t word = (start + sizeof word - 1) & ~(sizeof word - 1);
         word + sizeof word <= start + size && search->candidate_count < MAX_CANDIDATES;
         word += sizeof word)
        if (*(const volatile uintptr_t *)word == word)
            search->candidates[search->candidate_count++] = (void *)word;
}

static struct sdei_range
extent_of(const struct dl_phdr_info *object)
{
    struct sdei_range range = {UINTPTR_MAX, 0};

    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;

        if (segment->p_type == PT_LOAD) {
            range.start = start < range.start ? start : range.start;
            range.end = end > range.end ? end : range.end;
        }
    }
    return range;
}

static int
visit_object(struct dl_phdr_info *object, size_t size, void *argument)
{
    struct search *search = argument;
    bool is_program = search->objects_seen++ == 0;

    (void)size;
    search->loads = object->dlpi_adds;
    if (search->loads == loads_at_last_gap && sdei_range_holds(last_gap, search->address)) {
        search->gap = last_gap;
        return 1;
    }

    struct sdei_range range = extent_of(object);

    if (range.end <= search->address && range.end > search->gap.start)
        search->gap.start = range.end;
    if (range.start > search->address && range.start < search->gap.end)
        search->gap.end = range.start;
    if (!sdei_range_holds(range, search->address))
        return 0;
    search->found = range;
    for (size_t i = 0; (!is_program || search->wants_program) && i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];

        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W))
            find_candidates(search, object->dlpi_addr + segment->p_vaddr, segment->p_filesz);
    }
    return 1;
}

static bool
register_with_candidates(const struct search *search, void (*function)(void *), void *argument)
{
    for (size_t i = 0; i < search->candidate_count; i++)
        if (__cxa_atexit(function, argument, search->candidates[i]) != 0)
            return false;
    return true;
}

static bool
guard_against_exit(void)
{
    static bool has_program;
    struct search program = {.address = getauxval(AT_ENTRY), .wants_program = true};

    if (!has_program)
        dl_iterate_phdr(visit_object, &program);
    has_program = register_with_candidates(&program, note_exit, NULL);
    return has_program && __cxa_atexit(note_exit, NULL, NULL) == 0;
}

static struct sdei_status
watch_object_at(uintptr_t address)
{
    struct search search = {.address = address, .gap = {0, UINTPTR_MAX}};

    dl_iterate_phdr(visit_object, &search);
    if (!search.found.end) {
        last_gap = search.gap;
        loads_at_last_gap = search.loads;
        return SDEI_OK;
    }

    struct object *object = sdei_keep(sizeof *object);

    if (!object || !register_with_candidates(&search, remove_events_of, object) ||
        (search.candidate_count && !guard_against_exit()))
        return SDEI_NO_MEMORY;
    *object = (struct object){watched, search.found};
    watched = object;
    return SDEI_OK;
}

struct sdei_status
sdei_unload_watch(uintptr_t address)
{
    if (!address)
        return SDEI_OK;
    for (const struct object *object = watched; object; object = object->next)
        if (sdei_range_holds(object->range, address))
            return SDEI_OK;
    return watch_object_at(address);
}
