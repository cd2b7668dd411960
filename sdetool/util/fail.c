#include "util/fail.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/memory.h"
#include "util/text.h"

static void
say(const char *format, va_list arguments)
{
    char *message = new_text_from(format, arguments), *shown = text_printable(message);

    fprintf(stderr, "sdetool: %s\n", shown);
    free(shown);
    free(message);
}

void
warning(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

void
fail(int status, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    fflush(NULL);
    quick_exit(status); /* whatever the caller holds goes with the process */
}
