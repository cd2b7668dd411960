/* Users' text, made safe for where it is going. Text is UTF-8, whatever the locale. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

void text_init(void);

/* A copy, which the caller frees, with control characters and bad bytes written as \xNN. */
char *text_printable(const char *text);

/* The same, with each byte that is in `also` escaped too. */
char *text_printable_without(const char *text, const char *also);

/* Like that, but it keeps control characters. */
char *text_valid(const char *text, const char *also);

/* A printable copy for XML or Markdown, with each byte that is in `special` written as &#N;. */
char *text_with_entities(const char *text, const char *special);

/* The columns that printable text takes. */
size_t text_width(const char *text);

/* A printable copy that takes at most `width` columns. An ellipsis stands for its middle if need
 * be, since names often differ only at one end. The caller frees it. */
char *text_fitted(const char *text, size_t width);

/* Prints text that starts at column `indent`, wrapped to the terminal. */
void text_print_wrapped(FILE *output, const char *text, size_t indent);

json_t *text_json(const char *text);

/* One field of CSV for `output`, which a spreadsheet will not take for a formula. The caller frees
 * it. */
char *text_csv(const char *text, FILE *output);

/* One word of a POSIX shell's command, which is also safe for a terminal. The caller frees it. */
char *text_shell_word(const char *text);

/* Skips a leading "sde:::". */
const char *text_bare_name(const char *name);

/* Shortens the text in place, never inside a character, and returns it. */
char *text_cut(char *text, size_t most_bytes);

/* strcmp(), typed for sorting and searching. */
int text_compare(const void *left, const void *right);

bool text_ends_with(const char *text, const char *ending);

/* Cuts blanks off both ends, in place. */
char *text_trim(char *text);
