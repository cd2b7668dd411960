#include "input.h"

#include <errno.h>
#include <error.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The library takes every non-ASCII byte for a letter. In UTF-8, these are a byte order mark, a
 * no-break space, and the start of the other spaces, dashes and curly quotes. */
static void
blank_out_punctuation(struct text text)
{
    static const struct {
        const char *start;
        size_t length;
    } marks[] = {{"\xef\xbb\xbf", 3}, {"\xc2\xa0", 2}, {"\xe2\x80", 3}};

    for (size_t i = 0; text.size && i < sizeof marks / sizeof *marks; i++)
        for (char *found = text.bytes; (found = strstr(found, marks[i].start));)
            memset(found, ' ', strnlen(found, marks[i].length));
}

struct text
read_text(const char *path)
{
    struct text text = {0};
    size_t capacity = 0;
    FILE *file = fopen(path, "r");
    ssize_t size = file ? getdelim(&text.bytes, &capacity, '\0', file) : -1;

    if (!file || (size < 0 && !feof(file)))
        error(EXIT_BAD_INPUT, 0, "cannot read '%s': %s. Give the path of a text file.", path,
              strerror(errno));
    if (size > 0 && text.bytes[size - 1] == '\0')
        error(EXIT_BAD_INPUT, 0, "'%s' has NUL bytes: it is binary or UTF-16. Save it as UTF-8.",
              path);
    fclose(file);
    text.size = size > 0 ? (size_t)size : 0;
    blank_out_punctuation(text);
    return text;
}

int
parse_count(const char *text, int most, const char *what)
{
    char *end;
    long long number = strtoll(text, &end, 10);

    if (end == text || *end || number < 1 || number > most)
        error(EXIT_BAD_INPUT, 0, "%s must be a whole number from 1 to %d, not '%s'", what, most,
              text);
    return (int)number;
}
