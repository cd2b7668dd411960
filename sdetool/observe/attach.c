#include "observe/attach.h"

#include <errno.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "observe/arena_copy.h"
#include "observe/arena_file.h"
#include "observe/locate.h"
#include "util/fail.h"
#include "util/memory.h"
#include "util/process.h"
#include "util/text.h"

#define LIBRARY_NAME "/libsde.so"
#define OLD_LIBSDE                                                                                 \
    "a libsde that cannot be read from outside: PAPI's own, or our first release. Start it under " \
    "sdetool, or with LD_LIBRARY_PATH leading to this release's"
#define NO_LIBSDE                                                                                  \
    "It may not be instrumented, or may link an older libsde.a, or may use sde_optional.h with "   \
    "no libsde preloaded"

enum {
    MOST_ATTEMPTS = 1000,
};

/* What a process's list of mappings tells. */
struct mappings {
    struct list modules; /* the addresses of its programs and libraries, as pointers */
    struct list files;   /* of struct mapped_file: those that may be its arenas */
    bool has_libsde;
};

struct mapped_file {
    uint64_t start, end;
    char path[];
};

static void
note_file(struct mappings *mappings, uint64_t start, uint64_t end, const char *path)
{
    struct mapped_file *file = new_zeroed(1, sizeof *file + strlen(path) + 1);

    *file = (struct mapped_file){start, end};
    memcpy(file->path, path, strlen(path));
    list_add(&mappings->files, file);
}

/* A module is a file with code. Touching other files could wake a disk, or a device. */
static bool
read_mappings(pid_t thread, struct mappings *mappings)
{
    FILE *maps = process_open(thread, "maps");
    uint64_t start, end, offset, inode, first_start = 0, first_inode = 0;
    char *line = NULL, access[5];
    size_t room;
    int path;

    while (maps && getline(&line, &room, maps) > 0) {
        line[strcspn(line, "\n")] = '\0';
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &start, &end,
                   access, &offset, &inode, &path) != 5 ||
            !inode)
            continue;
        if (access[3] == 's' && access[1] == 'w' && text_ends_with(line, SDEI_ARENA_EXTENSION))
            note_file(mappings, start, end, line + path);
        if (access[3] == 'p' && !offset && (access[2] != 'x' || inode != first_inode)) {
            first_start = start;
            first_inode = inode;
        }
        if (access[2] == 'x' && inode == first_inode) {
            list_add(&mappings->modules, (const void *)(uintptr_t)first_start);
            mappings->has_libsde |= strstr(line + path, LIBRARY_NAME) != NULL;
            first_inode = 0;
        }
    }
    free(line);
    if (maps)
        fclose(maps);
    return maps;
}

/* The process may see other file systems than we do. Returns NULL if no arena is there. */
static struct arena *
open_file(pid_t thread, const char *path)
{
    char *through_root = new_text("/proc/%d/root%s", (int)thread, path);
    const char *found = arena_file_has_magic(path)                     ? path
                        : thread && arena_file_has_magic(through_root) ? through_root
                                                                       : NULL;
    struct arena *arena = found ? arena_file_open(found, false) : NULL;

    free(through_root);
    return arena;
}

static struct arena *
open_located_file(struct memory *memory, const struct sdei_location *location, char *path)
{
    struct iovec remote = memory_piece(location->path, PATH_MAX - 1);

    memset(path, 0, PATH_MAX);
    if (!location->path ||
        memory_read(memory, &(struct iovec){path, PATH_MAX - 1}, &remote, 1) <= 0)
        return NULL;

    struct arena *arena = open_file(memory->thread, path);

    if (!arena || arena->trouble || arena->header->nonce == location->nonce)
        return arena;
    arena_close(arena);
    return NULL;
}

/* A file is better than a copy, since it outlasts the process. */
static enum attachment
open_located(const struct process_status *status, struct memory memory,
             const struct sdei_location *location, bool wants_holdings, struct list *arenas)
{
    char path[PATH_MAX];
    struct arena *arena = open_located_file(&memory, location, path);

    if (arena && arena->trouble) {
        arena_close(arena);
        arena = NULL;
    }
    memory.nonce_address = location->header + offsetof(struct sdei_header, nonce);
    memory.nonce = location->nonce;
    if (!arena)
        arena = arena_copy_open(new_text("process %d", (int)status->pid), &memory, location->header,
                                wants_holdings);

    bool is_parents =
        !arena->trouble && !arena->is_lost && arena->header->pid != (uint32_t)status->own_pid;

    if (is_parents || arena->is_lost) {
        arena_close(arena);
        return is_parents ? ATTACH_UNSEEN_FORK : ATTACH_TOO_EARLY;
    }
    arena->memory.process = status->pid;
    arena->knows_process = true;
    list_add(arenas, arena);
    return ATTACHED;
}

/* Yama lets us see the mappings. A child also maps its parent's file, but only the owner has the
 * page that the header's nonce is in. */
static void
open_mapped_files(const struct process_status *status, pid_t thread, const struct list *files,
                  struct list *arenas)
{
    FOR_EACH(const struct mapped_file, file, files) {
        struct arena *arena = open_file(thread, file->path);

        if (arena && !arena->trouble && arena->header->pid == (uint32_t)status->own_pid &&
            arena->header->nonce_address - file->start < file->end - file->start) {
            arena->memory.process = status->pid;
            arena->knows_process = true;
            list_add(arenas, arena);
        } else if (arena) {
            arena_close(arena);
        }
    }
}

static enum attachment
attach_through(pid_t thread, const struct process_status *status, bool wants_holdings,
               struct list *arenas)
{
    struct memory memory = {.process = status->pid, .thread = thread};
    struct mappings mappings = {0};
    size_t known = arenas->count;

    if (!read_mappings(memory.thread, &mappings))
        return errno == EACCES || errno == EPERM ? ATTACH_HIDDEN : ATTACH_NO_PROCESS;

    enum attachment result = mappings.has_libsde ? ATTACH_OLD_LIBSDE : ATTACH_NO_LIBSDE;

    FOR_EACH(const void, start, &mappings.modules) {
        struct sdei_location location;
        enum module_kind kind = locate_arena(&memory, (uintptr_t)start, &location);

        if (kind == MODULE_UNREADABLE && errno != EFAULT) {
            result = errno == ESRCH        ? ATTACH_NO_PROCESS
                     : mappings.has_libsde ? ATTACH_BLOCKED
                                           : ATTACH_HIDDEN;
            open_mapped_files(status, memory.thread, &mappings.files, arenas);
            break;
        }
        if (kind == MODULE_32_BIT && !start_index)
            result = ATTACH_32_BIT;
        if (kind == MODULE_WITH_NOTE)
            result = location.header
                         ? open_located(status, memory, &location, wants_holdings, arenas)
                         : ATTACH_TOO_EARLY;
    }
    list_clear(&mappings.modules, NULL);
    list_clear(&mappings.files, free);
    return arenas->count > known ? ATTACHED : result;
}

/* A thread that ends while we look through it cuts its list of mappings short. */
enum attachment
attach_to_process(pid_t pid, bool wants_holdings, struct list *arenas)
{
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        struct process_status status = process_status(pid);

        if (status.state == PROCESS_GONE)
            break;

        pid_t thread = process_live_thread(status.pid);
        enum attachment result =
            thread ? attach_through(thread, &status, wants_holdings, arenas) : ATTACH_NO_PROCESS;

        if (result == ATTACHED ||
            (result != ATTACH_NO_PROCESS && process_live_thread(status.pid) == thread))
            return result;
    }
    return ATTACH_NO_PROCESS;
}

static char *
explain_refusal(int pid)
{
    uid_t owner = process_status(pid).user;
    const struct passwd *user = owner != getuid() ? getpwuid(owner) : NULL;
    FILE *setting = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");
    int scope = setting ? fgetc(setting) : '0';

    if (setting)
        fclose(setting);
    if (owner != getuid() && geteuid() != 0)
        return new_text(
            "process %d belongs to another user (%s): run sdetool as that user, or as root", pid,
            user ? user->pw_name : "with no name here");
    if (scope != '0')
        return new_text(
            "Yama forbids reading process %d, since kernel.yama.ptrace_scope is %c. Start "
            "it with SDE_PUBLISH=DIR, and use -p or --published DIR",
            pid, scope);
    return new_text("the kernel forbids reading process %d: it has changed its user or called "
                    "PR_SET_DUMPABLE, or a policy such as Yama or seccomp is in the way. Start it "
                    "with SDE_PUBLISH=DIR, and use --published DIR",
                    pid);
}

char *
attach_explain(pid_t process, enum attachment attachment)
{
    int pid = (int)process;

    switch (attachment) {
    case ATTACH_TOO_EARLY:
        return new_text("process %d has libsde, but no events of its own yet", pid);
    case ATTACH_NO_PROCESS:
        return new_text("no such process: %d. `sdetool ps` lists those that have events", pid);
    case ATTACH_NO_LIBSDE:
        return new_text("process %d has no libsde loaded. " NO_LIBSDE ". `sdetool ps` lists the "
                        "processes that have events",
                        pid);
    case ATTACH_32_BIT:
        return new_text("process %d is a 32-bit process, and only 64-bit ones can be read", pid);
    case ATTACH_OLD_LIBSDE:
        return new_text("process %d has " OLD_LIBSDE, pid);
    case ATTACH_UNSEEN_FORK:
        return new_text("process %d was forked with no fork handlers, so its counts cannot be told "
                        "from its parent's. Start the program with SDE_PUBLISH=DIR",
                        pid);
    default:
        return explain_refusal(pid);
    }
}

/* The kernel leaves a published arena out of a core, unless its file had been removed. */
static struct arena *
open_in_core(struct memory *memory, const char *core_path, const struct sdei_location *location,
             bool wants_holdings)
{
    char path[PATH_MAX];
    uint64_t nonce;

    if (memory_get(memory, location->header + offsetof(struct sdei_header, nonce), &nonce,
                   sizeof nonce) ||
        !location->path)
        return arena_copy_open(must(strdup(core_path)), memory, location->header, wants_holdings);

    struct arena *arena = open_located_file(memory, location, path);

    if (!arena)
        fail(EXIT_USAGE,
             "the process of '%s' published its counts in '%s', and that file is gone. "
             "One in a folder that SDE_PUBLISH names stays until it is pruned",
             core_path, path);
    if (arena->trouble)
        return arena;
    if (arena->source->life(arena) == ARENA_ALIVE || atomic_load(&arena->header->finished_at))
        warning("warning: the process ran on after '%s' was written, so all but its variables have "
                "later values, from '%s'",
                core_path, path);
    arena->memory = *memory;
    return arena;
}

void
attach_to_core(const struct core *core, const char *path, bool wants_holdings, struct list *arenas)
{
    struct memory memory = {.core = core};
    struct list starts = core_mappings(core);
    size_t modules = 0, notes = 0;

    FOR_EACH(const void, start, &starts) {
        struct sdei_location location;
        enum module_kind kind = locate_arena(&memory, (uintptr_t)start, &location);

        modules += kind >= MODULE_WITHOUT_NOTE;
        notes += kind == MODULE_WITH_NOTE;
        if (kind == MODULE_WITH_NOTE && location.header)
            list_add(arenas, open_in_core(&memory, path, &location, wants_holdings));
    }
    list_clear(&starts, NULL);
    if (notes && !arenas->count)
        warning("hint: the process of '%s' had libsde, but no events of its own", path);
    else if (!notes && modules <= 1) /* the vDSO is always there */
        fail(EXIT_USAGE,
             "'%s' lacks the ELF headers of its program: have bits 0 and 4 set in "
             "/proc/PID/coredump_filter, as they are by default",
             path);
    else if (!notes)
        fail(EXIT_USAGE, "the process of '%s' had %s", path,
             core_had_file(core, LIBRARY_NAME) ? OLD_LIBSDE : "no libsde loaded. " NO_LIBSDE);
}
