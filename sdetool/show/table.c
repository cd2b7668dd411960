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

    char *cell = text_printable(text);

    if (!table->stream)
        table->stream = must(open_memstream(&table->cells, &table->size));
    must(fwrite(cell, strlen(cell) + 1, 1, table->stream) ? cell : NULL);
    free(cell);
    free(text);
}

#define FOR_EACH_CELL(cell, index, table)                                                          \
    for (const char *cell = (index = 0, (table)->cells); cell < (table)->cells + (table)->size;    \
         cell += strlen(cell) + 1, index++)

void
table_print(struct table *table, FILE *output)
{
    if (!table->stream)
        return;

    size_t columns = strlen(table->alignment), owed = 0, cell_index;
    size_t *widths = new_zeroed(columns, sizeof *widths);

    fclose(table->stream);
    FOR_EACH_CELL(cell, cell_index, table) {
        size_t width = text_width(cell);

        if (width > widths[cell_index % columns] && width <= WIDEST_PADDING)
            widths[cell_index % columns] = width;
    }
    FOR_EACH_CELL(cell, cell_index, table) {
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
    free(table->cells);
    *table = (struct table){.alignment = table->alignment};
}
