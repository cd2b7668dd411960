#include "export/otf2_archive.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "config.h"
#include "util/fail.h"
#include "util/memory.h"
#include "util/tree.h"

#define CREATOR "sdetool "

/* What follows an archive's name in each of its parts. The anchor is the first to go and the last
 * to come, so that a reader never finds a mixture of two archives. */
static const char *const endings[] = {ANCHOR_EXTENSION, ".def", ".marker", ""};

enum {
    PARTS = sizeof endings / sizeof *endings,
};

static const char *anchor_path;
static char *stem;  /* that path without its extension */
static char *draft; /* holds the archive "new", and in the end the "old" one that it replaces */
static volatile sig_atomic_t interruption;

static void
remove_draft(void)
{
    if (draft)
        remove_tree(draft);
    free(draft);
    draft = NULL;
}

static void
note_interruption(int number)
{
    interruption = number;
}

/* A handler cannot safely remove the draft, so the next check does. */
static void
defer_interruptions(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};

    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (signal(numbers[i], note_interruption) == SIG_IGN)
            signal(numbers[i], SIG_IGN);
}

__attribute__((noreturn)) static void
give_up(int status, const char *cause)
{
    fail(status, "cannot write '%s': %s", anchor_path, cause);
}

void
archive_check(OTF2_ErrorCode code)
{
    if (interruption) {
        remove_draft();
        signal(interruption, SIG_DFL);
        raise(interruption);
    }
    if (code != OTF2_SUCCESS)
        give_up(EXIT_FAILURE, OTF2_Error_GetDescription(code));
}

void *
archive_check_handle(void *handle)
{
    if (!handle)
        give_up(EXIT_FAILURE, "libotf2 failed, and gave no reason");
    return handle;
}

void
archive_check_system(bool has_succeeded)
{
    if (!has_succeeded)
        give_up(EXIT_FAILURE, strerror(errno));
    archive_check(OTF2_SUCCESS);
}

/* This replaces libotf2's printing. While writing, the first error ends the export at once: it has
 * the real cause, and not every one reaches a return value. Codes below 0 are mere warnings. */
static OTF2_ErrorCode
take_error(void *is_writing, const char *file, uint64_t line, const char *function,
           OTF2_ErrorCode code, const char *format, va_list arguments)
{
    (void)file, (void)line, (void)function, (void)format, (void)arguments;
    if (is_writing && code > OTF2_SUCCESS)
        archive_check(code);
    return code;
}

static bool
is_our_anchor(void)
{
    OTF2_Error_RegisterCallback(take_error, NULL);

    OTF2_Reader *reader = OTF2_Reader_Open(anchor_path);
    char *creator = NULL;
    bool is_ours = reader && OTF2_Reader_GetCreator(reader, &creator) == OTF2_SUCCESS && creator &&
                   !strncmp(creator, CREATOR, strlen(CREATOR));

    free(creator);
    if (reader)
        archive_check(OTF2_Reader_Close(reader));
    return is_ours;
}

/* An archive's folder has only plain files such as 0.evt. otf2-snapshots adds those with .snap. */
static void
check_folder(void)
{
    struct dirent **entries;
    int count = scandir(stem, &entries, NULL, NULL);

    if (count < 0)
        give_up(EXIT_USAGE, strerror(errno));
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name, *ending = name + strspn(name, "0123456789");
        char *path = new_text("%s/%s", stem, name);
        struct stat file;
        bool is_part =
            ending != name && lstat(path, &file) == 0 && S_ISREG(file.st_mode) &&
            (!strcmp(ending, ".evt") || !strcmp(ending, ".def") || !strcmp(ending, ".snap"));

        if (!is_part && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            fail(EXIT_USAGE, "cannot replace '%s': '%s' is no part of that archive", anchor_path,
                 path);
        free(path);
        free(entries[i]);
    }
    free(entries);
}

static void
check_replaceable(void)
{
    bool is_ours = false;

    for (size_t part = 0; part < PARTS; part++) {
        char *path = new_text("%s%s", stem, endings[part]);
        bool is_folder = !*endings[part];
        struct stat file;

        if (lstat(path, &file) == 0) {
            bool has_right_type = is_folder ? S_ISDIR(file.st_mode) : S_ISREG(file.st_mode);

            is_ours |= part == 0 && has_right_type && is_our_anchor();
            if (!is_ours || !has_right_type)
                fail(EXIT_USAGE,
                     "the archive needs the name '%s', and what is there is not from an earlier "
                     "export: choose another name with -o",
                     path);
            if (is_folder)
                check_folder();
        } else if (errno != ENOENT) {
            give_up(EXIT_USAGE, strerror(errno));
        }
        free(path);
    }
}

static void
make_draft(void)
{
    const char *slash = strrchr(stem, '/'), *name = slash ? slash + 1 : stem;

    if (!*name || !strcmp(name, ".") || !strcmp(name, ".."))
        fail(EXIT_USAGE, "give the archive a name, as in -o '%s%strace'", stem, *name ? "/" : "");
    check_replaceable();

    char *folder = new_text("%.*ssdetool-draft-XXXXXX", (int)(name - stem), stem);

    defer_interruptions();
    at_quick_exit(remove_draft); /* for fail() */
    if (!mkdtemp(folder))
        give_up(EXIT_USAGE, strerror(errno));
    draft = folder;
}

static OTF2_FlushType
always_flush(void *user, OTF2_FileType type, OTF2_LocationRef location, void *caller, bool is_final)
{
    (void)user, (void)type, (void)location, (void)caller, (void)is_final;
    return OTF2_FLUSH;
}

/* A writer that is refused a second chunk flushes its first. Left alone, it would take 128 MiB. */
static void *
allocate_chunk(void *user, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
               uint64_t size)
{
    (void)user, (void)type, (void)location;
    if (*chunk)
        return NULL;
    return *chunk = must(malloc(size));
}

static void
free_chunk(void *user, OTF2_FileType type, OTF2_LocationRef location, void **chunk, bool is_final)
{
    (void)user, (void)type, (void)location, (void)is_final;
    free(*chunk);
    *chunk = NULL;
}

OTF2_Archive *
archive_begin(const char *anchor)
{
    static const OTF2_FlushCallbacks flushing = {.otf2_pre_flush = always_flush};
    static const OTF2_MemoryCallbacks memory = {allocate_chunk, free_chunk};

    anchor_path = anchor;
    stem = must(strndup(anchor, strlen(anchor) - strlen(ANCHOR_EXTENSION)));
    make_draft();
    OTF2_Error_RegisterCallback(take_error, draft);

    /* The smallest chunks, since a reader holds one for each location. */
    OTF2_Archive *archive = archive_check_handle(
        OTF2_Archive_Open(draft, "new", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                          OTF2_CHUNK_SIZE_MIN, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE));

    archive_check(OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL));
    archive_check(OTF2_Archive_SetMemoryCallbacks(archive, &memory, NULL));
    archive_check(OTF2_Archive_SetSerialCollectiveCallbacks(archive));
    archive_check(OTF2_Archive_SetCreator(archive, CREATOR VERSION));
    return archive;
}

const char *
archive_draft_folder(void)
{
    return draft;
}

/* The first steps take the old parts into the draft, and the others bring the new ones out. An
 * archive need not have every part. Returns an errno, or 0. */
static int
move_part(size_t step, bool is_undoing)
{
    bool is_old = step < PARTS, goes_in = is_old != is_undoing;
    const char *ending = endings[is_old ? step : 2 * PARTS - 1 - step];
    char *inside = new_text("%s/%s%s", draft, is_old ? "old" : "new", ending);
    char *outside = new_text("%s%s", stem, ending);
    int cause = rename(goes_in ? outside : inside, goes_in ? inside : outside) == 0 ? 0 : errno;

    free(outside);
    free(inside);
    return cause == ENOENT ? 0 : cause;
}

static void
move_into_place(void)
{
    for (size_t step = 0; step < 2 * (size_t)PARTS; step++) {
        int cause = move_part(step, false);

        if (!cause)
            continue;
        while (step-- > 0) {
            if (move_part(step, true) != 0) {
                warning("parts of the earlier archive are left in '%s'", draft);
                draft = NULL;
                break;
            }
        }
        give_up(EXIT_FAILURE, strerror(cause));
    }
}

void
archive_finish(OTF2_Archive *archive)
{
    archive_check(OTF2_Archive_Close(archive));
    check_replaceable(); /* again, as a long time may have passed */
    move_into_place();
    remove_draft();
    free(stem);
}
