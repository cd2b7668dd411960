#include "plugins/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/fail.h"
#include "util/memory.h"

static FILE *held, *terminal_input, *terminal_output;
static off_t passed;
static bool holds_stderr;

static FILE *
copy_of(int stream, const char *mode)
{
    int descriptor = fcntl(stream, F_DUPFD_CLOEXEC, 0);

    if (descriptor < 0)
        fail(EXIT_FAILURE, "cannot keep the terminal open: %s", strerror(errno));
    return must(fdopen(descriptor, mode));
}

void
capture_begin(FILE **input, FILE **output)
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

    if (nothing < 0 || !(held = tmpfile()))
        fail(EXIT_FAILURE, "cannot make a temporary file: %s", strerror(errno));
    fcntl(fileno(held), F_SETFD, FD_CLOEXEC);
    fcntl(fileno(held), F_SETFL, O_APPEND);
    *input = terminal_input = copy_of(STDIN_FILENO, "r");
    *output = terminal_output = copy_of(STDOUT_FILENO, "w");
    holds_stderr = isatty(STDERR_FILENO);
    dup2(nothing, STDIN_FILENO);
    dup2(fileno(held), STDOUT_FILENO);
    if (holds_stderr)
        dup2(fileno(held), STDERR_FILENO);
    close(nothing);
}

void
capture_pass_on(void)
{
    char bytes[BUFSIZ];

    for (ssize_t length; (length = pread(fileno(held), bytes, sizeof bytes, passed)) > 0; passed += length)
        fwrite(bytes, 1, (size_t)length, terminal_output);
    fflush(terminal_output);
}

void
capture_end(void)
{
    if (!held)
        return;
    capture_pass_on();
    dup2(fileno(terminal_input), STDIN_FILENO);
    dup2(fileno(terminal_output), STDOUT_FILENO);
    if (holds_stderr)
        dup2(fileno(terminal_output), STDERR_FILENO);
    fclose(terminal_input);
    fclose(terminal_output);
    fclose(held);
    held = NULL;
}
