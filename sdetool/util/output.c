#include "util/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/fail.h"
#include "util/memory.h"

struct output
output_open(const char *path, FILE *fallback)
{
    if (!path || !strcmp(path, "-"))
        return (struct output){.stream = path ? stdout : fallback};

    bool is_new = access(path, F_OK) != 0;
    int descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);

    if (descriptor < 0)
        fail(EXIT_USAGE, "cannot write '%s': %s", path, strerror(errno));
    return (struct output){must(fdopen(descriptor, "a")), path, is_new};
}

void
output_begin(struct output *output)
{
    struct stat file;

    if (output->path && fstat(fileno(output->stream), &file) == 0 && S_ISREG(file.st_mode) &&
        strncmp(output->path, "/dev/std", strlen("/dev/std")) != 0 &&
        ftruncate(fileno(output->stream), 0) != 0)
        warning("cannot empty '%s': %s", output->path, strerror(errno));
}

void
output_cancel(struct output *output)
{
    if (output->is_new)
        unlink(output->path);
    output_close(output);
}

bool
output_close(struct output *output)
{
    bool has_failed = fflush(output->stream) != 0 || ferror(output->stream);
    int cause = errno;

    if (output->path && fclose(output->stream) != 0) {
        has_failed = true;
        cause = errno;
    }
    if (has_failed)
        warning("cannot write '%s': %s", output->path ? output->path : "-", strerror(cause));
    return !has_failed;
}
