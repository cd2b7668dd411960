#include "util/output.h"

#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/fail.h"
#include "util/list.h"
#include "util/memory.h"

/* The paths of the files that were made for outputs that have not begun. */
static struct list unused_files;
static pid_t owner;

static struct list open_paths; /* of the outputs that are open */
static void *inputs;           /* a search tree of struct identity */

struct identity {
    dev_t device;
    ino_t inode;
};

static void
remove_unused_files(void)
{
    FOR_EACH(const char, path, &unused_files)
        if (getpid() == owner)
            unlink(path);
}

static bool
is_standard_stream(const char *path)
{
    return !strncmp(path, "/dev/std", strlen("/dev/std"));
}

/* Only a regular file has contents to lose, so this returns false for any other. */
static bool
identify(const char *path, struct identity *identity)
{
    struct stat file;

    if (!path || stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return false;
    *identity = (struct identity){file.st_dev, file.st_ino};
    return true;
}

static int
compare_identities(const void *left_item, const void *right_item)
{
    const struct identity *left = left_item, *right = right_item;

    return left->device != right->device ? ORDER(left->device, right->device)
                                         : ORDER(left->inode, right->inode);
}

bool
output_is_same_file(const char *left, const char *right)
{
    struct identity files[2];

    return identify(left, &files[0]) && identify(right, &files[1]) &&
           !compare_identities(&files[0], &files[1]);
}

__attribute__((noreturn)) static void
refuse_input(const char *path)
{
    fail(EXIT_USAGE,
         "'%s' is an input of this command, and would be overwritten: give the output another name",
         path);
}

static void
refuse_if_input(const char *path)
{
    struct identity file;

    if (identify(path, &file) && tfind(&file, &inputs, compare_identities))
        refuse_input(path);
}

void
output_protect_input(const char *path)
{
    struct identity *file = new_zeroed(1, sizeof *file);

    if (!identify(path, file) || *(void **)must(tsearch(file, &inputs, compare_identities)) != file)
        free(file);
    FOR_EACH(const char, output, &open_paths)
        if (output_is_same_file(path, output))
            refuse_input(output);
}

/* The second output would empty the first. */
static void
refuse_if_open(const char *path)
{
    FOR_EACH(const char, other, &open_paths)
        if (!is_standard_stream(path) && output_is_same_file(path, other))
            fail(EXIT_USAGE, "'%s' is named for two outputs", path);
}

static struct output
open_file(const char *path, char *draft)
{
    const char *opened = draft ? draft : path;
    bool is_new = access(opened, F_OK) != 0;
    int descriptor =
        open(opened, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (draft ? O_EXCL : 0), 0666);

    if (descriptor < 0)
        fail(EXIT_USAGE, "cannot write '%s': %s", opened, strerror(errno));
    if (!owner)
        at_quick_exit(remove_unused_files); /* for fail() */
    owner = getpid();
    if (is_new)
        list_add(&unused_files, opened);
    refuse_if_open(path);
    list_add(&open_paths, path);
    return (struct output){must(fdopen(descriptor, "a")), path, is_new, draft};
}

struct output
output_open(const char *path, FILE *fallback)
{
    if (!path || !strcmp(path, "-"))
        return (struct output){.stream = path ? stdout : fallback};
    refuse_if_input(path);
    return open_file(path, NULL);
}

struct output
output_open_whole(const char *path, FILE *fallback)
{
    struct stat file;

    if (!path || !strcmp(path, "-") || (lstat(path, &file) == 0 && !S_ISREG(file.st_mode)))
        return output_open(path, fallback);
    refuse_if_input(path);
    return output_open_over_input(path);
}

struct output
output_open_over_input(const char *path)
{
    return open_file(path, new_text("%s.%d.tmp", path, (int)getpid()));
}

/* The file stays from now on, whatever happens. */
static void
keep_file(struct output *output)
{
    if (output->is_new)
        list_remove(&unused_files, output->draft ? output->draft : output->path);
    output->is_new = false;
}

void
output_begin(struct output *output)
{
    struct stat file;

    if (!output->draft)
        keep_file(output);
    if (output->path && fstat(fileno(output->stream), &file) == 0 && S_ISREG(file.st_mode) &&
        !is_standard_stream(output->path) && ftruncate(fileno(output->stream), 0) != 0)
        warning("cannot empty '%s': %s", output->path, strerror(errno));
}

void
output_cancel(struct output *output)
{
    if (output->is_new)
        unlink(output->draft ? output->draft : output->path);
    keep_file(output);
    free(output->draft);
    output->draft = NULL;
    output_close(output);
}

bool
output_close(struct output *output)
{
    bool has_failed = fflush(output->stream) != 0 || ferror(output->stream);
    int cause = errno;

    keep_file(output);
    if (output->path)
        list_remove(&open_paths, output->path);
    if ((output->path && fclose(output->stream) != 0) ||
        (output->draft && !has_failed && rename(output->draft, output->path) != 0)) {
        has_failed = true;
        cause = errno;
    }
    if (has_failed && output->draft)
        unlink(output->draft);
    if (has_failed)
        warning("cannot write '%s': %s", output->path ? output->path : "-", strerror(cause));
    free(output->draft);
    return !has_failed;
}
