#include "util/output.h"

#include <errno.h>
#include <fcntl.h>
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

static struct list open_files; /* the streams of the outputs that have a path */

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

/* The second output would empty the first. */
static void
refuse_if_open(int descriptor, const char *path)
{
    struct stat file, other;

    FOR_EACH(FILE, stream, &open_files)
        if (fstat(descriptor, &file) == 0 && S_ISREG(file.st_mode) && !is_standard_stream(path) &&
            fstat(fileno(stream), &other) == 0 && file.st_dev == other.st_dev &&
            file.st_ino == other.st_ino)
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
    refuse_if_open(descriptor, path);

    FILE *stream = must(fdopen(descriptor, "a"));

    list_add(&open_files, stream);
    return (struct output){stream, path, is_new, draft};
}

struct output
output_open(const char *path, FILE *fallback)
{
    return path && strcmp(path, "-") != 0 ? open_file(path, NULL)
                                          : (struct output){.stream = path ? stdout : fallback};
}

struct output
output_open_whole(const char *path, FILE *fallback)
{
    struct stat file;

    if (!path || !strcmp(path, "-") || (lstat(path, &file) == 0 && !S_ISREG(file.st_mode)))
        return output_open(path, fallback);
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
        list_remove(&open_files, output->stream);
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
