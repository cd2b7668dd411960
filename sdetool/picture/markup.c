#include "picture/markup.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "show/number.h"
#include "util/text.h"

enum {
    MOST_BYTES_A_COLUMN = 4,
};

char *
markup_escaped(const char *text, size_t width)
{
    char *fitted = text_fitted(text, width);
    size_t end = MOST_BYTES_A_COLUMN * width;

    /* Combining characters take no columns, so there may still be any number of them. */
    if (strlen(fitted) > end + strlen("…"))
        memcpy(strchr(text_cut(fitted, end), '\0'), "…", sizeof "…");

    char *escaped = text_with_entities(fitted, "<>&\"'");

    free(fitted);
    return escaped;
}

void
markup_text(FILE *output, const char *before, const char *text, size_t width, const char *after)
{
    char *escaped = markup_escaped(text, width);

    fprintf(output, "%s%s%s", before, escaped, after);
    free(escaped);
}

static void
print_grouped(FILE *output, const char *number)
{
    size_t sign = *number == '-', digits = strspn(number + sign, "0123456789");
    size_t done = sign + (digits > 4 ? (digits - 1) % 3 + 1 : digits);

    fprintf(output, "%.*s", (int)done, number);
    for (; done < sign + digits; done += 3)
        fprintf(output, "<span>%.3s</span>", number + done);
    fputs(number + done, output);
}

void
markup_value(FILE *output, struct sde_value value)
{
    print_grouped(output, value_readable(value).text);
}

void
markup_count(FILE *output, uint64_t count)
{
    struct number_text number;

    snprintf(number.text, sizeof number.text, "%" PRIu64, count);
    print_grouped(output, number.text);
}
