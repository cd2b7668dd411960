/* A growing collection that gives its k-th smallest element. The caller guards it.
 *
 * It is one array holding two sorted runs: a long one, then a short one of recent elements. New
 * elements join the short run, and it joins the long one only when it has grown to some multiple
 * of the square root of the whole. So a few new elements never cost a pass over the rest.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    SDEI_NOT_BUILT_IN = -1,
};

struct sdei_sorted {
    size_t element_size;
    int (*compare)(const void *, const void *);
    int type; /* that a built-in comparator stands for, or SDEI_NOT_BUILT_IN */

    unsigned char *elements;
    size_t capacity, count, long_run;
};

static inline struct sdei_sorted
sdei_sorted_empty_like(const struct sdei_sorted *sorted)
{
    return (struct sdei_sorted){
        .element_size = sorted->element_size, .compare = sorted->compare, .type = sorted->type};
}

/* Returns where to write `extra` new elements, or NULL if memory is out. */
unsigned char *sdei_sorted_reserve(struct sdei_sorted *sorted, size_t extra);
void sdei_sorted_absorb(struct sdei_sorted *sorted, size_t extra);

/* Leaves a single run, after which selecting never calls the comparator. */
void sdei_sorted_settle(struct sdei_sorted *sorted);

const void *sdei_sorted_select(const struct sdei_sorted *sorted, size_t index);
void sdei_sorted_clear(struct sdei_sorted *sorted);
