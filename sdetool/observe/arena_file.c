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

/* A scan reads each byte only a few times, unless a list has a cycle. So it may read this much,
 * and then so many times the bytes that the file really has. */
#define FIRST_BUDGET (UINT64_C(16) << 20)
#define BUDGET_FACTOR 32

enum {
    LINE = 64,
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

/* It takes over the text. The first trouble is the one that explains the rest. */
static bool
refuse(struct arena_file *file, char *trouble)
{
    if (file->trouble)
        free(trouble);
    else
        file->trouble = trouble;
    return false;
}

static bool
refuse_for_errno(struct arena_file *file)
{
    return refuse(file, new_text("cannot be read: %s", strerror(errno)));
}

/* A damaged page is in the mapping for good, so the trouble stays with the file. */
static bool
is_whole(struct arena_file *file)
{
    if (has_faulted)
        refuse(file, new_text("was cut short while it was being read"));
    has_faulted = false;
    return !file->trouble;
}

static bool
examine(struct arena_file *file, struct stat *status)
{
    if (file->descriptor < 0)
        file->descriptor =
            open(file->path, (file->is_writable ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK);
    if (file->descriptor < 0 || fstat(file->descriptor, status) != 0)
        return refuse_for_errno(file);
    if (!S_ISREG(status->st_mode))
        return refuse(file, new_text("is not a regular file"));
    if (file->header && (status->st_dev != file->device || status->st_ino != file->inode))
        return refuse(file, new_text("has been replaced by another file"));
    file->device = status->st_dev;
    file->inode = status->st_ino;
    return true;
}

static void *
map(struct arena_file *file, uint64_t offset, uint64_t size)
{
    char *memory =
        mmap(NULL, size + offset % page_size, PROT_READ | (file->is_writable ? PROT_WRITE : 0),
             MAP_SHARED, file->descriptor, (off_t)(offset - offset % page_size));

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
    for (unsigned i = 0; i < SDEI_MAX_SEGMENTS && !file->trouble; i++) {
        const struct sdei_segment *segment = &file->header->segments[i];
        uint64_t address = file->views[i].memory ? 0 : atomic_load(&segment->address);
        uint64_t offset = atomic_load(&segment->offset), size = atomic_load(&segment->size);
        struct stat status;

        if (!address || !examine(file, &status))
            continue;
        if (!size || (address | offset | size) % LINE || address + size < address)
            return refuse(file, new_text("is damaged: its list of segments makes no sense"));
        if (offset > (uint64_t)status.st_size || size > (uint64_t)status.st_size - offset)
            return refuse(file, new_text("is cut short, at %lld bytes", (long long)status.st_size));
        file->views[i] = (struct arena_view){address, size, map(file, offset, size)};
        file->view_count = i < file->view_count ? file->view_count : i + 1;
    }
    return !file->trouble;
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
    if (memcmp(header.magic, SDEI_ARENA_MAGIC,
               (size_t)length < sizeof header.magic ? (size_t)length : sizeof header.magic) != 0)
        return refuse(file, new_text("is not an arena of libsde's"));
    if (header.version == __builtin_bswap32(SDEI_ARENA_VERSION))
        return refuse(file, new_text("is from a processor with the other byte order"));
    if (header.version > SDEI_ARENA_VERSION)
        return refuse(file, new_text("has format version %u, and this sdetool reads only up to %d: "
                                     "use a newer sdetool",
                                     header.version, SDEI_ARENA_VERSION));
    if ((size_t)length < sizeof header)
        return refuse(file, new_text("is cut short, at %zd bytes", length));
    if (!header.version || header.size < sizeof header || !header.segments[0].address ||
        header.pid - 1 >= INT32_MAX || (uint64_t)header.started_on_wall_clock >> 62)
        return refuse(file, new_text("is damaged: its header makes no sense"));
    file->is_foreign = is_foreign(&header);
    return true;
}

bool
arena_file_open(struct arena_file *file, const char *path, bool is_writable)
{
    struct stat status;

    *file = (struct arena_file){must(strdup(path)), .is_writable = is_writable, .descriptor = -1};
    if (examine(file, &status) && check_header(file) &&
        (file->header = map(file, 0, sizeof *file->header)))
        map_new_segments(file);
    return is_whole(file);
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

void
arena_file_rest(struct arena_file *file)
{
    if (file->descriptor >= 0)
        close(file->descriptor);
    file->descriptor = -1;
}

void
arena_file_close(struct arena_file *file)
{
    for (unsigned i = 0; i < file->view_count; i++) {
        uintptr_t skipped = (uintptr_t)file->views[i].memory % page_size;

        if (file->views[i].memory)
            munmap(file->views[i].memory - skipped, file->views[i].size + skipped);
    }
    if (file->header)
        munmap(file->header, sizeof *file->header);
    arena_file_rest(file);
    free(file->trouble);
    free(file->path);
}

enum arena_life
arena_file_life(struct arena_file *file)
{
    struct stat status;

    if (file->is_foreign || !(file->header->flags & SDEI_HEADER_LOCKED) ||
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

static bool
extend_budget(struct arena_file *file)
{
    struct stat status;

    if (examine(file, &status))
        file->budget = FIRST_BUDGET + BUDGET_FACTOR * (uint64_t)status.st_blocks * 512;
    return file->bytes_read <= file->budget ||
           refuse(file, new_text("is damaged: one of its lists has no end"));
}

static const void *
read_mapped(struct sdei_scan *scan, uint64_t address, size_t length)
{
    struct arena_file *file = scan->user;
    const void *bytes = find_in_views(file, address, length);

    file->bytes_read += length > LINE ? length : LINE;
    if (file->bytes_read > file->budget && !extend_budget(file))
        return NULL;
    return bytes || !map_new_segments(file) ? bytes : find_in_views(file, address, length);
}

struct sdei_scan
arena_file_begin_scan(struct arena_file *file)
{
    file->bytes_read = 0;
    file->budget = FIRST_BUDGET;
    return (struct sdei_scan){.read = read_mapped, .user = file, .is_damaged = file->trouble};
}

bool
arena_scan_is_sound(struct sdei_scan *scan)
{
    scan->is_damaged |= has_faulted;
    return !scan->is_damaged;
}

bool
arena_file_end_scan(struct arena_file *file, struct sdei_scan *scan)
{
    sdei_scan_end(scan);
    if (is_whole(file) && scan->is_damaged)
        refuse(file, new_text("is damaged: it holds a link or a text that makes no sense"));
    return !file->trouble;
}

/* A text may end anywhere, so it is read a line at a time. No line spans two segments. */
const char *
arena_scan_text(struct sdei_scan *scan, uint64_t address, char *text, size_t size)
{
    for (size_t length = 0; length < size && !scan->is_damaged;) {
        size_t rest_of_line = LINE - (address + length) % LINE;
        size_t piece = rest_of_line < size - length ? rest_of_line : size - length;
        const char *bytes = scan->read(scan, address + length, piece);

        if (!bytes)
            break;
        if (memccpy(text + length, bytes, '\0', piece))
            return text;
        length += piece;
    }
    scan->is_damaged = true;
    *text = '\0';
    return text;
}
