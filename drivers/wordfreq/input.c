#include "input.h"

#include <errno.h>
#include <error.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct text
read_text(const char *path)
{
    static const char utf8_mark[] = "\xef\xbb\xbf";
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
    if (text.size >= strlen(utf8_mark) && !memcmp(text.bytes, utf8_mark, strlen(utf8_mark))) {
        text.size -= strlen(utf8_mark);
        memmove(text.bytes, text.bytes + strlen(utf8_mark), text.size);
    }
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
