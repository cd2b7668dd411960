#include "registry/loader.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>

/* The range that the loaded segments with these flags span. */
static struct sdei_range
span_of(const struct sdei_object *object, ElfW(Word) flags)
{
    struct sdei_range span = {UINTPTR_MAX, 0};

    for (size_t i = 0; i < object->segment_count; i++) {
        const ElfW(Phdr) *segment = &object->segments[i];
        uintptr_t start = object->bias + segment->p_vaddr, end = start + segment->p_memsz;

        if (segment->p_type != PT_LOAD || (segment->p_flags & flags) != flags)
            continue;
        span.start = start < span.start ? start : span.start;
        span.end = end > span.end ? end : span.end;
    }
    return span;
}

struct sdei_range
sdei_loader_code(const struct sdei_object *object)
{
    return span_of(object, PF_X);
}

struct sdei_object
sdei_loader_program(void)
{
    const ElfW(Phdr) *segments = (const void *)getauxval(AT_PHDR);
    struct sdei_object program = {.segments = segments};

    for (size_t i = 0, count = getauxval(AT_PHNUM); i < count && !program.segment_count; i++) {
        if (segments[i].p_type == PT_PHDR) {
            program.bias = (uintptr_t)segments - segments[i].p_vaddr;
            program.segment_count = count;
        }
    }
    program.extent = span_of(&program, 0);
    return program;
}

#if defined(DLFO_EH_SEGMENT_TYPE) && !defined(SDEI_PORTABLE)

/* Returns where the shared object that holds the address is mapped, or NULL. It takes no lock. */
static const void *
start_of_object(uintptr_t address)
{
    struct dl_find_object found;

    return _dl_find_object((void *)address, &found) == 0 && found.dlfo_link_map->l_name[0]
               ? found.dlfo_map_start
               : NULL;
}

#else /* before glibc 2.35 */

static int
visit_object(struct dl_phdr_info *each, size_t size, void *address)
{
    struct sdei_object object = {each->dlpi_addr, each->dlpi_phdr, each->dlpi_phnum, {0}};
    bool holds = false;

    (void)size;
    for (size_t i = 0; i < object.segment_count; i++)
        holds |= object.segments[i].p_type == PT_LOAD &&
                 *(uintptr_t *)address - object.bias - object.segments[i].p_vaddr <
                     object.segments[i].p_memsz;
    if (!each->dlpi_name[0] || !holds)
        return 0;
    *(uintptr_t *)address = span_of(&object, 0).start;
    return 1;
}

/* A fork's child cannot call dl_iterate_phdr(), because a lost thread may hold its lock. The child
 * uses dladdr1() instead. Other processes avoid that, because it waits for any constructor that is
 * running. */
static const void *
start_of_object(uintptr_t address)
{
    struct link_map *map;
    Dl_info found;

    if (sdei_fork_epoch() == SDEI_FIRST_EPOCH)
        return dl_iterate_phdr(visit_object, &address) ? (const void *)address : NULL;
    return dladdr1((void *)address, &found, (void **)&map, RTLD_DL_LINKMAP) && map->l_name[0]
               ? found.dli_fbase
               : NULL;
}

#endif

bool
sdei_loader_find(uintptr_t address, struct sdei_object *object)
{
    const ElfW(Ehdr) *header = start_of_object(address);

    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    *object = (struct sdei_object){.segments = (const void *)((uintptr_t)header + header->e_phoff),
                                   .segment_count = header->e_phnum};
    /* With the bias still 0, this finds the address that the header was linked at. */
    object->bias = (uintptr_t)header - span_of(object, 0).start;
    object->extent = span_of(object, 0);
    return true;
}

static struct link_map *loaders_own_map; /* set at load; NULL in a static program */

SDEI_START_BASE static void
find_loader(void)
{
    Dl_info found;

    dladdr1((void *)getauxval(AT_BASE), &found, (void **)&loaders_own_map, RTLD_DL_LINKMAP);
}

/* The loader lists objects in the order of loading, and is itself loaded with the program. So every
 * object up to the loader in that list was loaded with the program too. */
bool
sdei_loader_is_permanent(const struct sdei_object *object)
{
    const struct link_map *map = loaders_own_map;

    while (map && !sdei_range_holds(object->extent, (uintptr_t)map->l_ld))
        map = map->l_prev;
    return map;
}

void
sdei_loader_pin(uintptr_t address)
{
    Dl_info file;

    if (dladdr((void *)address, &file))
        dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}
