#include "util/text.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>

#include "util/memory.h"

enum {
    DEFAULT_COLUMNS = 80,
    FEWEST_COLUMNS = 40,
};

void
text_init(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
}

/* The length of the character at `text`, or 0 if it is not valid. */
static size_t
decode(const char *text, wchar_t *character)
{
    size_t length = mbrtowc(character, text, strnlen(text, MB_CUR_MAX), &(mbstate_t){0});

    return length > MB_CUR_MAX || *character > 0x10ffff ? 0 : length;
}

/* Nearly all text is printable ASCII, which needs no decoding. */
static bool
is_plain(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

static char *
escape(const char *text, bool keeps_controls, const char *also)
{
    if (is_plain(text) && !strpbrk(text, also))
        return must(strdup(text));

    char *copy = new_zeroed(strlen(text) + 1, strlen("\\xNN")), *end = copy;

    while (*text) {
        wchar_t character = 0;
        size_t length = decode(text, &character);

        if (length && (keeps_controls || iswprint((wint_t)character)) && !strchr(also, *text)) {
            end = mempcpy(end, text, length);
            text += length;
        } else {
            end += sprintf(end, "\\x%02x", (unsigned char)*text++);
        }
    }
    return must(realloc(copy, (size_t)(end - copy) + 1));
}

char *
text_printable(const char *text)
{
    return escape(text, false, "");
}

char *
text_printable_without(const char *text, const char *also)
{
    return escape(text, false, also);
}

char *
text_valid(const char *text, const char *also)
{
    return escape(text, true, also);
}

char *
text_with_entities(const char *text, const char *special)
{
    char *printable = text_printable(text);
    char *copy = new_zeroed(strlen(printable) + 1, strlen("&#NNN;")), *end = copy;

    for (const char *byte = printable; *byte; byte++)
        end += sprintf(end, strchr(special, *byte) ? "&#%d;" : "%c", *byte);
    free(printable);
    return copy;
}

size_t
text_width(const char *text)
{
    size_t width = 0;

    if (is_plain(text))
        return strlen(text);
    while (*text) {
        wchar_t character = 0;
        size_t length = decode(text, &character);

        width += length && wcwidth(character) >= 0 ? (size_t)wcwidth(character) : 1;
        text += length ? length : 1;
    }
    return width;
}

/* The length of the longest start of printable text that takes at most `width` columns. */
static size_t
length_within(const char *text, size_t width)
{
    size_t done = 0;
    wchar_t character = 0;

    for (size_t length; (length = decode(text + done, &character)); done += length) {
        size_t columns = wcwidth(character) < 0 ? 1 : (size_t)wcwidth(character);

        if (columns > width)
            break;
        width -= columns;
    }
    return done;
}

char *
text_fitted(const char *text, size_t width)
{
    char *whole = text_printable(text);
    size_t needed = text_width(whole);

    if (needed <= width)
        return whole;

    /* A wide character at the second cut may be left out or in, so there is a column to spare. */
    size_t tail = width / 2, head = width > tail + 1 ? width - tail - 1 : 0;
    const char *end = whole + length_within(whole, needed - tail + (tail > 0));
    char *fitted =
        new_text("%.*s%s%s", (int)length_within(whole, head), whole, width ? "…" : "", end);

    free(whole);
    return fitted;
}

static size_t
columns_of(FILE *output)
{
    const char *setting = getenv("COLUMNS");
    struct winsize window = {0};
    size_t columns = setting ? strtoul(setting, NULL, 10) : 0;

    if (!columns && ioctl(fileno(output), TIOCGWINSZ, &window) == 0)
        columns = window.ws_col;
    return !columns ? DEFAULT_COLUMNS : columns < FEWEST_COLUMNS ? FEWEST_COLUMNS : columns;
}

void
text_print_wrapped(FILE *output, const char *text, size_t indent)
{
    size_t columns = columns_of(output), column = 0;
    char *words = must(strdup(text)), *rest = words;

    for (char *word; (word = strtok_r(rest, " \t\r\n", &rest));) {
        char *shown = text_printable(word);

        if (column && column + 1 + text_width(shown) > columns) {
            fputc('\n', output);
            column = 0;
        }
        fprintf(output, "%*s%s", column ? 1 : (int)indent, "", shown);
        column += (column ? 1 : indent) + text_width(shown);
        free(shown);
    }
    if (column)
        fputc('\n', output);
    free(words);
}

json_t *
text_json(const char *text)
{
    char *valid = escape(text, true, "");
    json_t *string = must(json_string(valid));

    free(valid);
    return string;
}

char *
text_csv(const char *text, FILE *output)
{
    char *valid = escape(text, !isatty(fileno(output)), "");
    const char *start = valid + strspn(valid, " ");
    bool looks_like_formula = *start && strchr("=+-@\t\r", *start);

    if (!looks_like_formula && !strpbrk(valid, ",\"\r\n"))
        return valid;

    char *quoted = new_zeroed(strlen(valid) + 2, 2);
    char *end = stpcpy(quoted, looks_like_formula ? "\"'" : "\"");

    for (const char *byte = valid; *byte; *end++ = *byte++)
        if (*byte == '"')
            *end++ = '"';
    *end = '"';
    free(valid);
    return quoted;
}

const char *
text_bare_name(const char *name)
{
    return strncmp(name, "sde:::", strlen("sde:::")) ? name : name + strlen("sde:::");
}

char *
text_trim(char *text)
{
    size_t length = strlen(text += strspn(text, " \t"));

    while (length > 0 && strchr(" \t", text[length - 1]))
        text[--length] = '\0';
    return text;
}

char *
text_cut(char *text, size_t most_bytes)
{
    size_t length = strnlen(text, most_bytes);

    while ((text[length] & 0xc0) == 0x80)
        length--;
    text[length] = '\0';
    return text;
}

int
text_compare(const void *left, const void *right)
{
    return strcmp(left, right);
}

bool
text_ends_with(const char *text, const char *ending)
{
    return strlen(text) >= strlen(ending) && !strcmp(text + strlen(text) - strlen(ending), ending);
}

/* Has printf make the bytes that cannot be printed, since dash has no $'...'. A shell drops the
 * newlines that end a command's output, so those follow as they are. */
static char *
word_from_printf(const char *text)
{
    size_t length = strlen(text);

    while (length && text[length - 1] == '\n')
        length--;

    char *start = must(strndup(text, length)), *format = text_printable_without(start, "'\"\\%-!");

    /* POSIX has only octal escapes, which are as long as the hexadecimal ones. */
    for (char *code = format; (code = strchr(code, '\\'));) {
        unsigned long byte = strtoul((char[]){code[2], code[3], '\0'}, NULL, 16);

        code++;
        for (int shift = 6; shift >= 0; shift -= 3)
            *code++ = (char)('0' + (byte >> shift & 7));
    }

    char *word = new_text("\"$(printf '%s')%s\"", format, text + length);

    free(format);
    free(start);
    return word;
}

char *
text_shell_word(const char *text)
{
    static const char harmless[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+:,./@%";
    char *printable = text_printable(text);
    bool is_printable = !strcmp(printable, text);

    if (*text && !text[strspn(text, harmless)])
        return printable;
    free(printable);
    if (!is_printable)
        return word_from_printf(text);

    char *word = new_zeroed(strlen(text) + 1, strlen("'\\''")), *end = stpcpy(word, "'");

    for (; *text; text++)
        end = *text == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, text, 1);
    *end = '\'';
    return word;
}
