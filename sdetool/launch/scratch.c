/* Only this user can list the folder, or enter the one in it that holds the arenas. A process that
 * runs a program as another user must still be able to say that it cannot publish. So anybody who
 * knows the board's random name, which is in the command's environment, may write the board. */
#include "launch/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "util/fail.h"
#include "util/memory.h"
#include "util/process.h"
#include "util/tree.h"

#define PREFIX "sdetool-arenas-"
#define AMPLE_ROOM (UINT64_C(256) << 20) /* a container's /dev/shm often has only 64 MiB */

static int
lock_folder(const char *folder)
{
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    if (descriptor >= 0 && flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

/* A folder is left behind if sdetool is killed together with its witnesses. Its owner locks it
 * before making the inner folder, so one that has the inner folder and no lock is abandoned. */
static void
remove_abandoned(const char *parent)
{
    DIR *entries = opendir(parent);

    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        if (strncmp(entry->d_name, PREFIX, strlen(PREFIX)) != 0)
            continue;

        char *folder = new_text("%s/%s", parent, entry->d_name),
             *inner = new_text("%s/arenas", folder);
        struct stat status;
        int lock = lstat(inner, &status) == 0 ? lock_folder(folder) : -1;

        if (lock >= 0 && fstat(lock, &status) == 0 && status.st_uid == geteuid())
            remove_tree(folder);
        if (lock >= 0)
            close(lock);
        free(inner);
        free(folder);
    }
    if (entries)
        closedir(entries);
}

static bool
make_board(struct scratch *scratch)
{
    uint64_t secret;

    if (getrandom(&secret, sizeof secret, 0) < 0)
        return false;
    scratch->board_path = new_text("%s/%016" PRIx64, scratch->folder, secret);

    int descriptor = open(scratch->board_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    void *memory =
        descriptor >= 0 && fchmod(descriptor, 0666) == 0 &&
                write(descriptor, &(struct sdei_board){0}, sizeof *scratch->board) > 0
            ? mmap(NULL, sizeof *scratch->board, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
            : MAP_FAILED;
    int cause = errno;

    if (descriptor >= 0)
        close(descriptor);
    scratch->board = memory == MAP_FAILED ? NULL : memory;
    errno = cause;
    return scratch->board;
}

/* Returns an errno, or 0. */
static int
create_in(struct scratch *scratch, const char *place)
{
    char *parent = realpath(place, NULL); /* the command may change its working folder */

    if (!parent)
        return errno;
    remove_abandoned(parent);
    *scratch = (struct scratch){.folder = new_text("%s/" PREFIX "XXXXXX", parent),
                                .lock = -1,
                                .birth = process_birth(getpid())};
    free(parent);
    if (!mkdtemp(scratch->folder)) {
        int cause = errno;

        scratch_free(scratch);
        return cause;
    }
    scratch->arenas = new_text("%s/arenas/", scratch->folder);
    if (chmod(scratch->folder, 0711) == 0) {
        scratch->lock = lock_folder(scratch->folder);
        if (mkdir(scratch->arenas, 0700) == 0 && chmod(scratch->arenas, 0700) == 0 &&
            make_board(scratch))
            return 0;
    }

    int cause = errno;

    scratch_remove(scratch);
    return cause;
}

static bool
is_ample_memory(const char *place)
{
    struct statfs system;

    return statfs(place, &system) == 0 && system.f_type == TMPFS_MAGIC &&
           system.f_bavail * (uint64_t)system.f_bsize >= AMPLE_ROOM;
}

/* A sandbox or a container often has a /dev/shm of its own, and shares /tmp. */
static void
create_spare(struct scratch *scratch, const char *place)
{
    char *parent = scratch->spare ? NULL : realpath(place, NULL);
    char *folder = parent ? new_text("%s/sdetool-XXXXXX", parent) : NULL;

    if (folder && mkdtemp(folder))
        scratch->spare = new_text("%s/", folder);
    free(folder);
    free(parent);
}

/* Memory comes first: on a disk, an increment takes a page fault after each writeback. */
void
scratch_create(struct scratch *scratch)
{
    const char *chosen = getenv("TMPDIR");
    const char *const places[] = {chosen && *chosen ? chosen : "/tmp", "/tmp", "/dev/shm"};
    const char *const memories[] = {places[0], "/dev/shm"};
    int cause = 0;

    for (size_t i = 0; i < sizeof memories / sizeof *memories; i++) {
        if (!is_ample_memory(memories[i]))
            continue;
        if (create_in(scratch, memories[i]) != 0)
            continue;
        if (memories[i] != places[0]) {
            create_spare(scratch, places[0]);
            create_spare(scratch, places[1]);
        }
        return;
    }
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        if (!(cause = create_in(scratch, places[i])))
            return;
    fail(EXIT_FAILURE, "cannot make a folder for the counts in TMPDIR, /tmp or /dev/shm: %s",
         strerror(cause));
}

bool
scratch_is_in_use(const struct scratch *scratch)
{
    int descriptor = open(scratch->board_path, O_RDONLY | O_CLOEXEC);
    bool is_locked =
        descriptor >= 0 && flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;

    if (descriptor >= 0)
        close(descriptor);
    return is_locked;
}

bool
scratch_is_inherited(const struct scratch *scratch)
{
    char *setting = new_text(SDEI_TOOL_BOARD "=%s", scratch->board_path);
    bool is_inherited = any_process_has_setting(setting, scratch->birth);

    free(setting);
    return is_inherited;
}

void
scratch_remove(struct scratch *scratch)
{
    if (scratch->board)
        atomic_store(&scratch->board->is_over, true);
    remove_tree(scratch->folder);
    if (scratch->spare)
        remove_tree(scratch->spare);
    scratch_free(scratch);
}

void
scratch_free(struct scratch *scratch)
{
    if (scratch->board)
        munmap(scratch->board, sizeof *scratch->board);
    if (scratch->lock >= 0)
        close(scratch->lock);
    free(scratch->board_path);
    free(scratch->spare);
    free(scratch->arenas);
    free(scratch->folder);
    memset(scratch, 0, sizeof *scratch);
}
