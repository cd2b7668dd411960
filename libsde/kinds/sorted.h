/* A growing collection that can give its k-th smallest element. It has no lock, so the caller must
 * let only one thread use it at a time.
 *
 * It is one array holding two sorted runs: a long one, then a short one of recent elements. New
 * elements are merged into the short run. That is merged into the long run only when its length
 * reaches some multiple of the square root of the total. So adding a few elements seldom costs a
 * pass over all the others.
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
    int type; /* PAPI_SDE_int and so on if `compare` is built in, or else SDEI_NOT_BUILT_IN */

    unsigned char *elements;
    size_t capacity, count, long_run;
};

static inline struct sdei_sorted
sdei_sorted_empty_like(const struct sdei_sorted *sorted)
{
    return (struct sdei_sorted){
        .element_size = sorted->element_size, .compare = sorted->compare, .type = sorted->type};
}

/* Adding elements has two steps. The first returns where to write `extra` new elements, or NULL if
 * memory is out. Once they are written, the second sorts them in. */
unsigned char *sdei_sorted_reserve(struct sdei_sorted *sorted, size_t extra);
void sdei_sorted_absorb(struct sdei_sorted *sorted, size_t extra);

/* Merges the two runs. Until more elements are added, selecting then never calls the comparator. */
void sdei_sorted_settle(struct sdei_sorted *sorted);

const void *sdei_sorted_select(const struct sdei_sorted *sorted, size_t index);
void sdei_sorted_clear(struct sdei_sorted *sorted);
