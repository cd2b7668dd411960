#include "kinds/sorted.h"

#include <stdlib.h>
#include <string.h>

#include "base/lock_check.h"
#include "base/memory.h"
#include "kinds/radix.h"

enum {
    SHORT_RUN_FACTOR = 16, /* the short run's length, squared, may be this times the count */
    MERGE_RATIO = 8,       /* to merge a run over 1/8 as long as the other, sort both together */
};

static unsigned char *
at(const struct sdei_sorted *sorted, size_t index)
{
    return sorted->elements + index * sorted->element_size;
}

static int
compare(const struct sdei_sorted *sorted, const void *left, const void *right)
{
    if (sorted->type == SDEI_NOT_BUILT_IN)
        sdei_check_call_out("a comparator");
    return sorted->compare(left, right);
}

static void
sort_range(const struct sdei_sorted *sorted, size_t start, size_t end)
{
    if (sorted->type == SDEI_NOT_BUILT_IN)
        qsort(at(sorted, start), end - start, sorted->element_size, sorted->compare);
    else
        sdei_radix_sort(at(sorted, start), end - start, sorted->type);
}

/* The first index in the sorted range whose element is greater than `element`. */
static size_t
first_above(const struct sdei_sorted *sorted, size_t start, size_t end, const void *element)
{
    while (start < end) {
        size_t middle = start + (end - start) / 2;

        if (compare(sorted, at(sorted, middle), element) > 0)
            end = middle;
        else
            start = middle + 1;
    }
    return start;
}

/* Makes one sorted run of [start, middle), which is sorted, and [middle, end). `is_sorted` says
 * whether the second range is sorted already. */
static void
merge(const struct sdei_sorted *sorted, size_t start, size_t middle, size_t end, bool is_sorted)
{
    size_t size = sorted->element_size, second_start = middle, remaining = end - middle;

    if (remaining == 0 || (is_sorted && start == middle))
        return;

    unsigned char *second =
        remaining <= (middle - start) / MERGE_RATIO ? sdei_alloc(remaining * size) : NULL;

    if (!second) {
        sort_range(sorted, start, end);
        return;
    }
    if (!is_sorted)
        sort_range(sorted, middle, end);
    memcpy(second, at(sorted, middle), remaining * size);
    for (; remaining > 0; remaining--) {
        const unsigned char *largest = second + (remaining - 1) * size;
        size_t place = first_above(sorted, start, middle, largest);

        memmove(at(sorted, place + remaining), at(sorted, place), (middle - place) * size);
        memcpy(at(sorted, place + remaining - 1), largest, size);
        middle = place;
    }
    sdei_free(second, (end - second_start) * size);
}

unsigned char *
sdei_sorted_reserve(struct sdei_sorted *sorted, size_t extra)
{
    size_t needed = sorted->count + extra;

    if (needed > sorted->capacity) {
        size_t capacity = needed + needed / 16;
        unsigned char *elements = sdei_alloc(capacity * sorted->element_size);

        if (!elements)
            return NULL;
        if (sorted->count)
            memcpy(elements, sorted->elements, sorted->count * sorted->element_size);
        sdei_free(sorted->elements, sorted->capacity * sorted->element_size);
        sorted->elements = elements;
        sorted->capacity = capacity;
    }
    return at(sorted, sorted->count);
}

void
sdei_sorted_settle(struct sdei_sorted *sorted)
{
    merge(sorted, 0, sorted->long_run, sorted->count, true);
    sorted->long_run = sorted->count;
}

void
sdei_sorted_absorb(struct sdei_sorted *sorted, size_t extra)
{
    merge(sorted, sorted->long_run, sorted->count, sorted->count + extra, false);
    sorted->count += extra;

    size_t short_run = sorted->count - sorted->long_run;

    if (short_run && short_run > SHORT_RUN_FACTOR * sorted->count / short_run)
        sdei_sorted_settle(sorted);
}

/* Returns the element that has `index` elements before it in sorted order. A binary search finds
 * how many of those come from the short run. */
const void *
sdei_sorted_select(const struct sdei_sorted *sorted, size_t index)
{
    size_t split = sorted->long_run, short_run = sorted->count - split;
    size_t low = index > split ? index - split : 0, high = index < short_run ? index : short_run;

    while (low < high) {
        size_t taken = low + (high - low) / 2;

        if (compare(sorted, at(sorted, split + taken), at(sorted, index - taken - 1)) < 0)
            low = taken + 1;
        else
            high = taken;
    }

    const void *from_long = at(sorted, index - low), *from_short = at(sorted, split + low);

    if (low == short_run)
        return from_long;
    return index - low == split || compare(sorted, from_short, from_long) < 0 ? from_short
                                                                              : from_long;
}

void
sdei_sorted_clear(struct sdei_sorted *sorted)
{
    sdei_free(sorted->elements, sorted->capacity * sorted->element_size);
    *sorted = sdei_sorted_empty_like(sorted);
}
