/* Users' text and numbers, as they go into HTML and SVG. */
#pragma once

#include <sde.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* The columns beyond which text loses its middle, so that no name can make a picture large. */
enum {
    NAME_WIDTH = 200,
    SENTENCE_WIDTH = 500,
};

/* A copy that is safe in an element or a quoted attribute. The caller frees it. */
char *markup_escaped(const char *text, size_t width);

/* Prints such a copy between two pieces of markup. */
void markup_text(FILE *output, const char *before, const char *text, size_t width,
                 const char *after);

/* Each prints HTML that reads as all the digits, and that the style sheet sets in threes. */
void markup_value(FILE *output, struct sde_value value);
void markup_count(FILE *output, uint64_t count);

/* Whether more than `bytes` have been written to a stream in memory since the position `start`. */
static inline bool
markup_exceeds(FILE *output, long start, long bytes)
{
    return ftell(output) - start > bytes;
}

static inline const char *
plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
