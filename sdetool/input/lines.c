#include "input/lines.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/fail.h"
#include "util/memory.h"
#include "util/output.h"

enum {
    MEBIBYTE = 1 << 20,
    MOST_MEBIBYTES = 16, /* of a file of lines */
};

char *
lines_read_whole(const char *path, size_t most_mebibytes)
{
    FILE *file = fopen(path, "re");
    size_t most = most_mebibytes * MEBIBYTE, size = 0;
    char *text = NULL;

    for (size_t room = BUFSIZ; file && size <= most && !feof(file) && !ferror(file); room *= 2) {
        room = room > most ? most + 1 : room;
        text = must(realloc(text, room + 1));
        size += fread(text + size, 1, room - size, file);
        text[size] = '\0';
    }
    if (!text || ferror(file))
        fail(EXIT_USAGE, "cannot read '%s': %s", path, strerror(errno));
    fclose(file);
    output_protect_input(path);
    if (strlen(text) != size)
        fail(EXIT_USAGE, "'%s' has NUL bytes: it is binary or UTF-16. Save it as UTF-8.", path);
    if (size > most)
        fail(EXIT_USAGE, "'%s' is larger than %zu MiB", path, most_mebibytes);
    return text;
}

/* Text pasted from a page or a document brings these along, and nobody can see them. */
static char *
with_plain_spaces(char *line)
{
    char *end = line;

    for (const char *from = line; *from;) {
        bool is_no_break = !strncmp(from, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE));

        if (!strncmp(from, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK))) {
            from += strlen(BYTE_ORDER_MARK);
            continue;
        }
        *end++ = (char)(is_no_break ? ' ' : *from);
        from += is_no_break ? strlen(NO_BREAK_SPACE) : 1;
    }
    *end = '\0';
    return line;
}

struct list
lines_read(const char *path)
{
    char *text = lines_read_whole(path, MOST_MEBIBYTES);
    struct list lines = {0};

    for (const char *line = text; *line;) {
        size_t length = strcspn(line, "\r\n");

        list_add(&lines, with_plain_spaces(must(strndup(line, length))));
        line += length;
        line += *line == '\r';
        line += *line == '\n';
    }
    free(text);
    return lines;
}

struct syntax_error
syntax_error_at(const char *line, const char *place, const char *cause)
{
    size_t column = 1;

    for (; line < place; line++)
        column += (*line & 0xc0) != 0x80;
    return (struct syntax_error){cause, column};
}
