#include "show/table.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "util/memory.h"
#include "util/text.h"

enum {
    WIDEST_PADDING = 60, /* one very long name should not push every row aside */
};

void
table_add(struct table *table, const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    text = must(vasprintf(&text, format, arguments) < 0 ? NULL : text);
    va_end(arguments);
    list_add(&table->cells, text_printable(text));
    free(text);
}

void
table_print(struct table *table, FILE *output)
{
    size_t columns = strlen(table->alignment), owed = 0;
    size_t *widths = new_zeroed(columns, sizeof *widths);

    FOR_EACH(const char, cell, &table->cells) {
        size_t width = text_width(cell);

        if (width > widths[cell_index % columns] && width <= WIDEST_PADDING)
            widths[cell_index % columns] = width;
    }
    FOR_EACH(const char, cell, &table->cells) {
        size_t column = cell_index % columns, width = text_width(cell);
        size_t padding = widths[column] > width ? widths[column] - width : 0;
        bool is_right = table->alignment[column] == 'r';

        /* Blanks are written only before more text, so that no line ends in them. */
        owed += is_right ? padding : 0;
        if (*cell) {
            fprintf(output, "%*s%s", (int)owed, "", cell);
            owed = 0;
        }
        owed += (is_right ? 0 : padding) + (widths[column] || width ? 2 : 0);
        if (column == columns - 1) {
            fputc('\n', output);
            owed = 0;
        }
    }
    free(widths);
    list_clear(&table->cells, free);
}
