#include "util/memory.h"

#include <stdio.h>
#include <stdlib.h>

void *
must(void *memory)
{
    if (!memory) {
        fputs("sdetool: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return memory;
}

void *
new_zeroed(size_t count, size_t size)
{
    return must(calloc(count ? count : 1, size));
}

char *
new_text_from(const char *format, va_list arguments)
{
    char *text;

    return must(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *
new_text(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    char *text = new_text_from(format, arguments);

    va_end(arguments);
    return text;
}

void *
array_grown(void *items, size_t count, size_t size)
{
    return count & (count - 1) ? items : must(reallocarray(items, count ? 2 * count : 1, size));
}

void
hash_table_add(struct sdei_table *table, uint32_t hash, void *record)
{
    must(sdei_table_reserve(table) ? table : NULL);
    sdei_table_insert(table, hash, record);
}
