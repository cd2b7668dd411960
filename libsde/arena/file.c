#include "arena/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arena/identity.h"
#include "base/compiler.h"
#include "base/fork.h"
#include "base/pages.h"

enum {
    USUAL_FIRST_SIZE = 4 << 20,
    DOUBLINGS = 6, /* the segments after the first double in size this many times */
    SMALLEST_PAGE = 4096,
    NAME_ROOM = 64,
};

static uint64_t
size_of(const struct sdei_file *file, unsigned segment)
{
    return file->first_size << (segment < DOUBLINGS ? segment : DOUBLINGS);
}

static uint64_t
offset_of(const struct sdei_file *file, unsigned segment)
{
    uint64_t offset = 0;

    while (segment-- > 0)
        offset += size_of(file, segment);
    return offset;
}

/* Writing past this would raise SIGXFSZ. */
static uint64_t
largest_file(void)
{
    struct rlimit64 limit = {RLIM64_INFINITY, RLIM64_INFINITY};

    syscall(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    return limit.rlim_cur < LONG_MAX ? limit.rlim_cur : LONG_MAX;
}

static int
open_file(const char *path, int flags)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_RDWR | O_CLOEXEC | O_NOFOLLOW, 0600);
}

static void
close_file(int descriptor)
{
    int saved_errno = errno;

    syscall(SYS_close, descriptor);
    errno = saved_errno;
}

/* The file grows by a write of the segment's last byte, which is never allocated. Unlike ftruncate,
 * that cannot undo another thread's growing it further. */
static char *
map_segment(const struct sdei_file *file, int descriptor, unsigned segment)
{
    uint64_t offset = offset_of(file, segment), size = size_of(file, segment);

    if (!size || offset + size > largest_file()) {
        errno = EFBIG;
        return NULL;
    }
    if (syscall(SYS_lseek, descriptor, (long)(offset + size - 1), SEEK_SET) < 0 ||
        syscall(SYS_write, descriptor, "", 1L) != 1)
        return NULL;
    return sdei_pages_map_file(descriptor, offset, size);
}

/* Every thread that uses the segment does this, so none can link a block that readers cannot
 * place. */
static void
list_segment(const struct sdei_file *file, unsigned segment, const char *memory)
{
    struct sdei_segment *listed = &file->header->segments[segment];

    if (atomic_load(&listed->address))
        return;
    atomic_store(&listed->offset, offset_of(file, segment));
    atomic_store(&listed->size, size_of(file, segment));
    atomic_store(&listed->address, (uintptr_t)memory);
}

static char *
obtain_segment(struct sdei_file *file, unsigned segment)
{
    char *memory = atomic_load(&file->segments[segment]), *others = NULL;
    int descriptor = memory ? -1 : open_file(file->path, 0);

    if (descriptor < 0)
        return memory;
    memory = map_segment(file, descriptor, segment);
    close_file(descriptor);
    if (memory && !atomic_compare_exchange_strong(&file->segments[segment], &others, memory))
        sdei_pages_unmap(memory, size_of(file, segment), 0);
    return others ? others : memory;
}

static bool
reserve(struct sdei_file *file, char *memory, size_t size)
{
    uintptr_t end = (uintptr_t)memory + size;

    for (uintptr_t page = (uintptr_t)memory & -(uintptr_t)SMALLEST_PAGE; page < end;
         page += SMALLEST_PAGE) {
        if (page == atomic_load(&file->reserved_page))
            continue;
        if (!sdei_page_is_writable((void *)page)) {
            errno = ENOSPC;
            return false;
        }
        atomic_store(&file->reserved_page, page);
    }
    return true;
}

void *
sdei_file_alloc(struct sdei_file *file, size_t size, size_t alignment)
{
    uint64_t used = atomic_load(&file->used), start, segment_start, segment_end;
    unsigned segment;

    do {
        start = (used + alignment - 1) & -(uint64_t)alignment;
        for (segment = 0, segment_start = 0;; segment_start = segment_end, segment++) {
            if (segment == SDEI_MAX_SEGMENTS) {
                errno = EFBIG;
                return NULL;
            }
            start = start > segment_start ? start : segment_start;
            segment_end = segment_start + size_of(file, segment);
            if (start + size < segment_end)
                break;
        }
    } while (!atomic_compare_exchange_weak(&file->used, &used, start + size));

    char *memory = obtain_segment(file, segment);

    if (!memory || !reserve(file, memory + (start - segment_start), size))
        return NULL;
    list_segment(file, segment, memory);
    if (segment_end - (start + size) < file->first_size / 2 && segment + 1 < SDEI_MAX_SEGMENTS &&
        atomic_exchange(&file->tried_ahead, segment + 1) != segment + 1)
        obtain_segment(file, segment + 1);
    return memory + (start - segment_start);
}

/* snprintf is not signal-safe. Returns the new end of the text. */
static char *
append_number(char *text, uint64_t number, unsigned base)
{
    if (number >= base)
        text = append_number(text, number / base, base);
    *text = "0123456789abcdef"[number % base];
    return text + 1;
}

static char *
append(char *text, const char *more)
{
    size_t length = strlen(more);

    return (char *)memcpy(text, more, length + 1) + length;
}

static bool
is_short_enough(const char *stem)
{
    errno = ENAMETOOLONG;
    return strlen(stem) < PATH_MAX - NAME_ROOM;
}

/* An flock lasts as long as any mapping that was made through its descriptor. So it has a
 * descriptor and a mapping of its own, which goes at an exit or exec, and which no child gets. */
static void
hold_lock(struct sdei_file *file)
{
    sdei_fork_hold_off();

    int descriptor = open_file(file->other_path, 0);

    if (descriptor >= 0 && (file->lock_page = sdei_pages_map_file(descriptor, 0, SMALLEST_PAGE)) &&
        syscall(SYS_madvise, file->lock_page, (long)SMALLEST_PAGE, MADV_DONTFORK) == 0 &&
        syscall(SYS_flock, descriptor, LOCK_EX | LOCK_NB) == 0)
        file->header->flags |= SDEI_HEADER_LOCKED;
    if (descriptor >= 0)
        close_file(descriptor);
    sdei_fork_allow();
    file->header->nonce_address = (uintptr_t)file->lock_page + offsetof(struct sdei_header, nonce);
}

static bool
fill_draft(struct sdei_file *file, const struct sdei_header *header, uint64_t nonce)
{
    int descriptor = open_file(file->other_path, O_CREAT | O_EXCL);

    if (descriptor < 0)
        return false;
    syscall(SYS_fchmod, descriptor, 0600); /* whatever the umask */
    file->header = (struct sdei_header *)map_segment(file, descriptor, 0);
    atomic_init(&file->segments[0], (char *)file->header);
    file->family_header = file->header ? sdei_pages_map_file(descriptor, 0, sizeof *header) : NULL;
    close_file(descriptor);
    if (!file->family_header || !sdei_file_alloc(file, sizeof *header, 1))
        return false;
    memcpy(file->header, header, offsetof(struct sdei_header, segments));
    memcpy(file->header->launch, header->launch, sizeof header->launch);
    file->header->nonce = nonce;
    hold_lock(file);
    return file->lock_page;
}

static void
remove_and_free(struct sdei_file *file, const char *path)
{
    int saved_errno = errno;

    syscall(SYS_unlinkat, AT_FDCWD, path, 0);
    for (unsigned segment = 0; segment < SDEI_MAX_SEGMENTS; segment++)
        if (atomic_load(&file->segments[segment]))
            sdei_pages_unmap(atomic_load(&file->segments[segment]), size_of(file, segment), 0);
    if (file->family_header)
        sdei_pages_unmap(file->family_header, sizeof *file->family_header, 0);
    if (file->lock_page)
        sdei_pages_unmap(file->lock_page, SMALLEST_PAGE, 0);
    sdei_pages_unmap(file, sizeof *file, 0);
    errno = saved_errno;
}

struct sdei_file *
sdei_file_create(const char *stem, const struct sdei_header *header)
{
    if (!is_short_enough(stem))
        return NULL;

    struct sdei_file *file = sdei_pages_map(sizeof *file, 0);
    uint64_t largest = largest_file() & -(uint64_t)getauxval(AT_PAGESZ);

    if (!file) {
        errno = ENOMEM;
        return NULL;
    }

    char *end = append(file->path, stem);
    uint64_t nonce = sdei_new_nonce();

    file->name = end;
    end = append(append_number(end, header->pid, 10), "-");
    append(append_number(end, nonce, 16), SDEI_ARENA_EXTENSION);
    append(append(file->other_path, file->path), SDEI_DRAFT_EXTENSION);
    file->first_size = largest < USUAL_FIRST_SIZE ? largest : USUAL_FIRST_SIZE;
    if (fill_draft(file, header, nonce) &&
        syscall(SYS_renameat, AT_FDCWD, file->other_path, AT_FDCWD, file->path) == 0)
        return file;
    remove_and_free(file, file->other_path);
    return NULL;
}

int
sdei_file_link(struct sdei_file *file, const char *stem)
{
    if (!is_short_enough(stem))
        return errno;
    append(append(file->other_path, stem), file->name);
    return syscall(SYS_symlinkat, file->path, AT_FDCWD, file->other_path) == 0 ? 0 : errno;
}

void
sdei_file_discard(struct sdei_file *file)
{
    remove_and_free(file, file->path);
}

void
sdei_file_flush(const struct sdei_file *file)
{
    for (unsigned segment = SDEI_MAX_SEGMENTS; segment-- > 0;) /* the header goes last */
        if (atomic_load(&file->segments[segment]))
            syscall(SYS_msync, atomic_load(&file->segments[segment]), (long)size_of(file, segment),
                    MS_SYNC);
}

int
sdei_file_leave(const struct sdei_file *file)
{
    for (unsigned segment = 0; segment < SDEI_MAX_SEGMENTS; segment++) {
        char *memory = atomic_load(&file->segments[segment]);

        if (memory && !sdei_pages_replace(memory, size_of(file, segment)))
            return errno;
    }
    return 0;
}
