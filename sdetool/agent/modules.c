#include "agent/modules.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/thread_id.h"
#include "protocol/clock.h"
#include "protocol/format.h"
#include "protocol/settings.h"

enum {
    LARGEST_COPY = 16 << 20,
    HEADER_BYTES = 1024,
};

/* modules_start() sets these. */
static const struct sdei_services *library;
static char arena_stem[PATH_MAX - 64];
static uintptr_t lasting_biases[MAX_MODULES]; /* of the modules that came with the program */
static size_t lasting_count;

/* By number. Any thread fills an empty place, with a compare-and-swap. A fork's child with an arena
 * of its own finds the blocks zeroed, and makes them again. */
static _Atomic uint64_t identities[MAX_MODULES];
static _Atomic(struct sdei_module *) blocks[MAX_MODULES];

struct object {
    const struct link_map *map;
    const ElfW(Ehdr) * header;
};

static int
note_lasting(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    lasting_biases[lasting_count++] = object->dlpi_addr;
    return lasting_count == MAX_MODULES;
}

void
modules_start(const struct sdei_services *services)
{
    library = services;
    snprintf(arena_stem, sizeof arena_stem, "%s", secure_getenv(SDEI_TOOL_FOLDER));
    dl_iterate_phdr(note_lasting, NULL);
}

/* Before glibc 2.35 there is no way to ask that avoids the loader's lock. */
static struct object
object_at(uintptr_t address)
{
#ifdef DLFO_EH_SEGMENT_TYPE
    struct dl_find_object found;

    return _dl_find_object((void *)address, &found) == 0
               ? (struct object){found.dlfo_link_map, found.dlfo_map_start}
               : (struct object){0};
#else
    struct link_map *map = NULL;
    Dl_info found = {0};

    dladdr1((void *)address, &found, (void **)&map, RTLD_DL_LINKMAP);
    return (struct object){map, found.dli_fbase};
#endif
}

static bool
is_lasting(struct object object)
{
    for (size_t i = 0; i < lasting_count; i++)
        if (lasting_biases[i] == object.map->l_addr)
            return true;
    return false;
}

/* A plugin may be replaced by another of the same name, at the same address. The first bytes tell
 * them apart: they have the headers and the build id. Only the program has no name, and it stays.
 */
static uint64_t
identity_of(struct object object)
{
    uint64_t name = XXH3_64bits(object.map->l_name, strlen(object.map->l_name));

    return (*object.map->l_name ? XXH3_64bits_withSeed(object.header, HEADER_BYTES, name) : name) |
           1;
}

/* The loader's name for a module may be empty, or relative to a folder that the program has left.
 * The kernel's is whole. Raw calls keep this from being a cancellation point. */
static bool
find_path(uintptr_t address, struct module_search *search, const char **path)
{
    int maps = (int)syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    char *chunk = search->chunk, *line = search->line;
    size_t length = 0;

    *path = NULL;
    for (long count; maps >= 0 && !*path &&
                     (count = syscall(SYS_read, maps, chunk, sizeof search->chunk)) > 0;) {
        for (long i = 0; i < count && !*path; i++) {
            char *end;

            line[length] = (char)(chunk[i] == '\n' ? '\0' : chunk[i]);
            if (chunk[i] != '\n') {
                length += length + 1 < sizeof search->line;
                continue;
            }
            length = 0;
            if (strtoull(line, &end, 16) <= address && address < strtoull(end + 1, NULL, 16))
                *path = strchr(line, '/');
        }
    }
    if (maps >= 0)
        syscall(SYS_close, maps);
    return *path;
}

/* The file may be gone, or another, by the time that sdetool reads it. A copy gets its name only
 * when it is whole, and the processes of one command share it. */
static void
keep_copy(int file, const struct sdei_module *module, struct module_search *search)
{
    struct rlimit limit;
    char *name = search->line, *draft = search->draft;

    snprintf(name, PATH_MAX, MODULE_COPY_FORMAT, arena_stem, module->identity);
    if (module->size > LARGEST_COPY || getrlimit(RLIMIT_FSIZE, &limit) != 0 ||
        limit.rlim_cur < module->size || syscall(SYS_faccessat, AT_FDCWD, name, F_OK) == 0 ||
        (size_t)snprintf(draft, PATH_MAX, "%s.%d", name, sdei_thread_id()) >= PATH_MAX)
        return;

    int copy =
        (int)syscall(SYS_openat, AT_FDCWD, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (copy < 0)
        return;
    if (sendfile(copy, file, NULL, module->size) != (ssize_t)module->size ||
        rename(draft, name) != 0)
        unlink(draft);
    syscall(SYS_close, copy);
}

static struct sdei_module *
describe(struct object object, uintptr_t address, size_t number, struct module_search *search)
{
    const char *path, *name = *object.map->l_name ? object.map->l_name : "[program]";
    bool is_found = find_path(address, search, &path);
    const char *copy = library->copy_text(is_found ? path : name);
    struct sdei_module *module = copy ? library->allocate(SDEI_BLOCK_MODULE, sizeof *module) : NULL;
    int file = module ? (int)syscall(SYS_openat, AT_FDCWD, copy, O_RDONLY | O_CLOEXEC) : -1;
    struct stat status;

    if (!module)
        return NULL;
    module->path = (uintptr_t)copy;
    module->number = number;
    module->identity = atomic_load(&identities[number]);
    if (file >= 0 && fstat(file, &status) == 0) {
        module->inode = status.st_ino;
        module->size = (uint64_t)status.st_size;
        module->modified_at = as_nanoseconds(status.st_mtim);
        if (!is_lasting(object))
            keep_copy(file, module, search);
    }
    if (file >= 0)
        syscall(SYS_close, file);
    library->add_extra(&module->block);
    return module;
}

/* Threads that race may each describe the module, which does no harm. */
static uint64_t
number_of(struct object object, uintptr_t address, struct module_search *search)
{
    uint64_t identity = identity_of(object);

    for (size_t probe = 0; probe < MAX_MODULES - 1; probe++) {
        size_t number = 1 + (identity / 2 + probe) % (MAX_MODULES - 1);
        uint64_t found = atomic_load(&identities[number]);

        if (!found && atomic_compare_exchange_strong(&identities[number], &found, identity))
            found = identity;
        if (found != identity)
            continue;

        const struct sdei_module *block = atomic_load(&blocks[number]);

        if (!block || !block->block.size)
            atomic_store(&blocks[number], describe(object, address, number, search));
        return number;
    }
    return 0;
}

bool
modules_have(uintptr_t address)
{
    return object_at(address).map;
}

struct sdei_frame
modules_locate(uintptr_t return_address, struct module_search *search)
{
    struct object object = object_at(return_address - 1);

    if (!object.map)
        return (struct sdei_frame){0, return_address};
    if (object.map != search->last_object) {
        search->last_object = object.map;
        search->last_number = number_of(object, return_address - 1, search);
    }
    return (struct sdei_frame){search->last_number, return_address - object.map->l_addr};
}
