#include "arena/places.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/compiler.h"
#include "base/memory.h"
#include "base/pages.h"
#include "base/status.h"
#include "layout/services.h"

/* In the order in which they are tried. */
enum place {
    USERS_FOLDER,
    TOOLS_FOLDER,
    SPARE_FOLDER,
    RECORDING,
    PLACES,
};

/* sdei_places_read() sets all of these, and any thread then reads them. */
static const char *stems[PLACES]; /* NULL for a place that was not named */
static struct sdei_board *board;
static struct sdei_wishes wishes;
/* strerror is not signal-safe, so the likely causes are looked up ahead. */
static struct {
    int error;
    const char *text;
} causes[] = {{ENOENT, NULL}, {ENOTDIR, NULL}, {EACCES, NULL}, {EPERM, NULL},       {EROFS, NULL},
              {ENOSPC, NULL}, {EDQUOT, NULL},  {EFBIG, NULL},  {ENOMEM, NULL},      {EMFILE, NULL},
              {ENFILE, NULL}, {ENODEV, NULL},  {EIO, NULL},    {ENAMETOOLONG, NULL}};

static const char *
cause_of(int error)
{
    for (size_t i = 0; i < SDEI_COUNT_OF(causes); i++)
        if (causes[i].error == error && causes[i].text)
            return causes[i].text;
    return "the system refused";
}

static const char *
setting(const char *name)
{
    const char *value = secure_getenv(name);

    return value && *value ? sdei_copy_text(value) : NULL;
}

/* The path is made absolute, since the program may change its working folder. */
static const char *
stem_of_folder(const char *folder)
{
    size_t length = strlen(folder);
    char *stem = sdei_alloc_forever(PATH_MAX + length + sizeof "//"), *end = stem;

    if (stem && *folder != '/' && syscall(SYS_getcwd, stem, (long)PATH_MAX) > 0) {
        end += strlen(stem);
        *end++ = '/';
    }
    if (stem)
        ((char *)memcpy(end, folder, length + 1))[length] = '/';
    return stem;
}

static void
map_board(const char *path)
{
    int descriptor = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);

    if (descriptor < 0)
        return;
    if (syscall(SYS_lseek, descriptor, 0L, SEEK_END) >= (long)sizeof *board)
        board = sdei_pages_map_file(descriptor, 0, sizeof *board);
    syscall(SYS_flock, descriptor, LOCK_SH | LOCK_NB);
    syscall(SYS_close, descriptor);
}

bool
sdei_places_read(void)
{
    const char *folder = setting("SDE_PUBLISH"), *board_path = secure_getenv(SDEI_TOOL_BOARD);

    stems[USERS_FOLDER] = folder ? stem_of_folder(folder) : NULL;
    stems[TOOLS_FOLDER] = setting(SDEI_TOOL_FOLDER);
    stems[SPARE_FOLDER] = setting(SDEI_TOOL_SPARE);
    stems[RECORDING] = setting(SDEI_TOOL_FALLBACK);
    if (!stems[USERS_FOLDER] && !stems[TOOLS_FOLDER])
        return false;
    wishes = (struct sdei_wishes){secure_getenv(SDEI_TOOL_THREADS), secure_getenv(SDEI_TOOL_PATHS),
                                  secure_getenv(SDEI_TOOL_SLICES)};
    if (board_path)
        map_board(board_path);
    for (size_t i = 0; i < SDEI_COUNT_OF(causes); i++)
        causes[i].text = strerror(causes[i].error);
    return true;
}

struct sdei_wishes
sdei_places_wishes(void)
{
    return wishes;
}

static bool
is_wanted(enum place place)
{
    return stems[place] && (place == USERS_FOLDER || !board || !atomic_load(&board->is_over));
}

static bool
is_in(const struct sdei_file *file, enum place place)
{
    return stems[place] && strlen(stems[place]) == (size_t)(file->name - file->path) &&
           !strncmp(file->path, stems[place], strlen(stems[place]));
}

struct sdei_file *
sdei_places_create_file(const struct sdei_header *header)
{
    struct sdei_file *file = NULL;
    int error = ENOENT;

    for (enum place place = 0; !file && place < PLACES; place++) {
        if (is_wanted(place) && !(file = sdei_file_create(stems[place], header))) {
            error = errno;
            sdei_log("publishing", stems[place], cause_of(error));
        }
    }
    errno = error;
    return file;
}

int
sdei_places_announce(struct sdei_file *file)
{
    int error = 0;

    for (enum place place = TOOLS_FOLDER; is_in(file, USERS_FOLDER) && place < PLACES; place++)
        if (is_wanted(place) && !(error = sdei_file_link(file, stems[place])))
            break;
    if (board)
        atomic_fetch_add(&board->arenas, 1);
    return error;
}

bool
sdei_places_is_remote(const struct sdei_file *file)
{
    return is_in(file, SPARE_FOLDER) || is_in(file, RECORDING);
}

void
sdei_places_report(int error, bool is_noted)
{
    if (board && atomic_compare_exchange_strong(&board->error, &(uint32_t){0}, (uint32_t)error))
        atomic_store(&board->pid, (uint32_t)getpid());
    if (stems[TOOLS_FOLDER] && !board && !is_noted) /* sdetool cannot say it for us */
        sdei_say("sdetool will lack the counts of this process, which cannot reach its folder",
                 stems[TOOLS_FOLDER], cause_of(error));
    else if (stems[USERS_FOLDER] || stems[TOOLS_FOLDER])
        sdei_log("some counts of this process are not published",
                 stems[USERS_FOLDER] ? stems[USERS_FOLDER] : stems[TOOLS_FOLDER], cause_of(error));
}
