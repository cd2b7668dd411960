#include "util/fail.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/text.h"

static char *
format_text(const char *format, va_list arguments)
{
    char *text;

    return must(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

static void
say(const char *format, va_list arguments)
{
    char *message = format_text(format, arguments), *shown = text_printable(message);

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
new_text(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    char *text = format_text(format, arguments);

    va_end(arguments);
    return text;
}

/* The capacity is the count, rounded up to a power of two. */
void
list_add(struct list *list, const void *item)
{
    if ((list->count & (list->count - 1)) == 0)
        list->items =
            must(reallocarray(list->items, list->count ? list->count * 2 : 1, sizeof(void *)));
    list->items[list->count++] = (void *)item;
}

static int
compare_through(const void *left, const void *right, void *compare)
{
    return (*(int (**)(const void *, const void *))compare)(*(void *const *)left,
                                                            *(void *const *)right);
}

void
list_sort(struct list *list, int (*compare)(const void *, const void *))
{
    if (list->count)
        qsort_r(list->items, list->count, sizeof(void *), compare_through, &compare);
}

void
list_clear(struct list *list, void (*release)(void *))
{
    for (size_t i = 0; release && i < list->count; i++)
        release(list->items[i]);
    free(list->items);
    *list = (struct list){0};
}
