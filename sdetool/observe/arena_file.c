#include "observe/arena_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/memory.h"

struct arena_file {
    struct arena arena;
    int descriptor; /* -1 while it is resting */
    dev_t device;
    struct arena_view {
        uint64_t address, size;
        char *memory; /* NULL until it is mapped */
    } views[SDEI_MAX_SEGMENTS];
    unsigned view_count;
};

/* The handler of SIGBUS sets these two. */
static volatile sig_atomic_t has_faulted, was_sent_sigbus;
static struct sigaction usual_action;
static sigset_t usual_mask;
static uintptr_t page_size;

/* The faulting page becomes zeroes, so that the read can go on until the scan is next checked. */
static void
on_sigbus(int number, siginfo_t *details, void *context)
{
    (void)context;
    if (details->si_code <= 0)
        was_sent_sigbus = true;
    else if (mmap((void *)((uintptr_t)details->si_addr & -page_size), page_size,
                  PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
                  0) != MAP_FAILED)
        has_faulted = true;
    else
        signal(number, SIG_DFL);
}

void
arena_files_begin(void)
{
    sigset_t only;

    page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    sigemptyset(&only);
    sigaddset(&only, SIGBUS);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_sigbus, .sa_flags = SA_SIGINFO},
              &usual_action);
    sigprocmask(SIG_UNBLOCK, &only, &usual_mask);
}

void
arena_files_end(void)
{
    sigprocmask(SIG_SETMASK, &usual_mask, NULL);
    sigaction(SIGBUS, &usual_action, NULL);
    if (was_sent_sigbus)
        kill(getpid(), SIGBUS);
    was_sent_sigbus = false;
}

static bool
refuse(struct arena_file *file, char *trouble)
{
    return arena_refuse(&file->arena, trouble);
}

static bool
refuse_for_errno(struct arena_file *file)
{
    return refuse(file, new_text("cannot be read: %s", strerror(errno)));
}

/* A damaged page is in the mapping for good, so the trouble stays with the file. */
static bool
is_whole(struct arena *arena)
{
    if (has_faulted)
        arena_refuse(arena, new_text("was cut short while it was being read"));
    has_faulted = false;
    return !arena->trouble;
}

static bool
examine(struct arena_file *file, struct stat *status)
{
    if (file->descriptor < 0)
        file->descriptor = open(file->arena.name, (file->arena.is_writable ? O_RDWR : O_RDONLY) |
                                                      O_CLOEXEC | O_NONBLOCK);
    if (file->descriptor < 0 || fstat(file->descriptor, status) != 0)
        return refuse_for_errno(file);
    if (!S_ISREG(status->st_mode))
        return refuse(file, new_text("is not a regular file"));
    if (file->arena.header &&
        (status->st_dev != file->device || status->st_ino != file->arena.inode))
        return refuse(file, new_text("has been replaced by another file"));
    file->device = status->st_dev;
    file->arena.inode = status->st_ino;
    return true;
}

static void *
map(struct arena_file *file, uint64_t offset, uint64_t size)
{
    char *memory = mmap(NULL, size + offset % page_size,
                        PROT_READ | (file->arena.is_writable ? PROT_WRITE : 0), MAP_SHARED,
                        file->descriptor, (off_t)(offset - offset % page_size));

    if (memory != MAP_FAILED)
        return memory + offset % page_size;
    refuse_for_errno(file);
    return NULL;
}

/* The process may have added segments since the last look. The file's size is asked after each
 * segment is seen, since the process grows the file first. */
static bool
map_new_segments(struct arena_file *file)
{
    for (unsigned i = 0; i < SDEI_MAX_SEGMENTS && !file->arena.trouble; i++) {
        const struct sdei_segment *segment = &file->arena.header->segments[i];
        uint64_t address = file->views[i].memory ? 0 : atomic_load(&segment->address);
        uint64_t offset = atomic_load(&segment->offset), size = atomic_load(&segment->size);
        struct stat status = {0};

        if (!address || !examine(file, &status))
            continue;
        if (!size || (address | offset | size) % LINE || address + size < address)
            return refuse(file, new_text("is damaged: its list of segments makes no sense"));
        if (offset > (uint64_t)status.st_size || size > (uint64_t)status.st_size - offset)
            return refuse(file, new_text("is cut short, at %lld bytes", (long long)status.st_size));
        file->views[i] = (struct arena_view){address, size, map(file, offset, size)};
        file->view_count = i < file->view_count ? file->view_count : i + 1;
    }
    return !file->arena.trouble;
}

static const char *
own_boot_id(void)
{
    static char id[sizeof((struct sdei_header *)NULL)->boot_id];
    FILE *source = *id ? NULL : fopen("/proc/sys/kernel/random/boot_id", "re");

    if (source && fgets(id, sizeof id, source))
        id[strcspn(id, "\n")] = '\0';
    if (source)
        fclose(source);
    return id;
}

/* A process with no /proc has no boot id, and only its host's name is left to go by. */
static bool
is_foreign(const struct sdei_header *header)
{
    char host[sizeof header->host] = "";

    if (*header->boot_id)
        return strncmp(header->boot_id, own_boot_id(), sizeof header->boot_id) != 0;
    return gethostname(host, sizeof host - 1) != 0 || strncmp(header->host, host, sizeof host) != 0;
}

static bool
check_header(struct arena_file *file)
{
    struct sdei_header header = {0};
    ssize_t length = pread(file->descriptor, &header, sizeof header, 0);

    if (length < 0)
        return refuse_for_errno(file);
    if (!arena_check_header(&file->arena, &header, (size_t)length))
        return false;
    if (!header.segments[0].address)
        return refuse(file, new_text("is damaged: its header makes no sense"));
    file->arena.is_foreign = is_foreign(&header);
    file->arena.memory =
        (struct memory){NULL, (pid_t)header.pid, header.nonce_address, header.nonce, 0};
    return true;
}

bool
arena_file_has_magic(const char *path)
{
    char magic[sizeof SDEI_ARENA_MAGIC] = "";
    struct stat status;
    int descriptor = stat(path, &status) == 0 && S_ISREG(status.st_mode)
                         ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                         : -1;
    bool is_read = descriptor >= 0 && read(descriptor, magic, sizeof magic - 1) > 0;

    if (descriptor >= 0)
        close(descriptor);
    return is_read && !strcmp(magic, SDEI_ARENA_MAGIC);
}

static void
rest(struct arena *arena)
{
    struct arena_file *file = (struct arena_file *)arena;

    if (file->descriptor >= 0)
        close(file->descriptor);
    file->descriptor = -1;
}

static void
unmap(struct arena *arena)
{
    const struct arena_file *file = (struct arena_file *)arena;

    for (unsigned i = 0; i < file->view_count; i++) {
        uintptr_t skipped = (uintptr_t)file->views[i].memory % page_size;

        if (file->views[i].memory)
            munmap(file->views[i].memory - skipped, file->views[i].size + skipped);
    }
    if (file->arena.header)
        munmap(file->arena.header, sizeof *file->arena.header);
    rest(arena);
}

static enum arena_life
life_of(struct arena *arena)
{
    struct arena_file *file = (struct arena_file *)arena;
    struct stat status;

    if (file->arena.is_foreign || !(file->arena.header->flags & SDEI_HEADER_LOCKED) ||
        (file->descriptor < 0 && !examine(file, &status)))
        return ARENA_UNKNOWN;
    if (flock(file->descriptor, LOCK_SH | LOCK_NB) == 0)
        return ARENA_DEAD;
    return errno == EWOULDBLOCK ? ARENA_ALIVE : ARENA_UNKNOWN;
}

static const void *
find_in_views(const struct arena_file *file, uint64_t address, size_t length)
{
    for (const struct arena_view *view = file->views; view < file->views + file->view_count; view++)
        if (view->memory && address - view->address < view->size &&
            length <= view->size - (address - view->address))
            return view->memory + (address - view->address);
    return NULL;
}

static uint64_t
size_of(struct arena *arena)
{
    struct stat status;

    return examine((struct arena_file *)arena, &status) ? (uint64_t)status.st_blocks * 512 : 0;
}

static const void *
read_mapped(struct sdei_scan *scan, uint64_t address, size_t length)
{
    struct arena_file *file = scan->user;
    const void *bytes = find_in_views(file, address, length);

    if (!arena_charge(&file->arena, length))
        return NULL;
    return bytes || !map_new_segments(file) ? bytes : find_in_views(file, address, length);
}

struct arena *
arena_file_open(const char *path, bool is_writable)
{
    static const struct arena_source source = {read_mapped, size_of,  life_of, unmap,
                                               NULL,        is_whole, rest};
    struct arena_file *file = new_zeroed(1, sizeof *file);
    struct stat status;

    file->arena = (struct arena){must(strdup(path)), &source, .is_writable = is_writable};
    file->descriptor = -1;
    if (examine(file, &status) && check_header(file) &&
        (file->arena.header = map(file, 0, sizeof *file->arena.header)))
        map_new_segments(file);
    is_whole(&file->arena);
    return &file->arena;
}
