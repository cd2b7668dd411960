/* A word-frequency table, instrumented with software-defined events under the name "WordFreq".
 * A word is a run of letters, digits and non-ASCII bytes. ASCII case is ignored. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct wordfreq;

/* Kept by the table itself, apart from the events, so that a tool can check one by the other. */
struct wordfreq_totals {
    long long words, collisions, resizes;
};

/* Registers the events. Returns NULL if memory is out. */
struct wordfreq *wordfreq_new(void);
void wordfreq_free(struct wordfreq *table);

/* Counts the words of `text` on `threads` threads, the caller's included.
 * Returns false, having counted only some, if memory or threads ran out. */
bool wordfreq_add_text(struct wordfreq *table, const char *text, size_t size, size_t threads);

/* Where part number `part` of `parts` begins. No word is cut, and part `parts` is the end. */
size_t wordfreq_split(const char *text, size_t size, size_t part, size_t parts);

struct wordfreq_totals wordfreq_totals(const struct wordfreq *table);
size_t wordfreq_distinct(const struct wordfreq *table);
