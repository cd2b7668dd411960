#include "symbols/spans.h"

#include "util/memory.h"

void
spans_add(struct list *spans, struct span span)
{
    /* A linker moves the code that it has discarded to address 0. */
    if (!span.start || span.start >= span.end)
        return;

    struct span *copy = new_zeroed(1, sizeof *copy);

    *copy = span;
    list_add(spans, copy);
}

static int
compare_spans(const void *left_item, const void *right_item)
{
    const struct span *left = left_item, *right = right_item;

    return left->start != right->start ? ORDER(left->start, right->start)
                                       : ORDER(left->rank, right->rank);
}

void
spans_sort(struct list *spans)
{
    list_sort(spans, compare_spans);
}

const struct span *
spans_find(const struct list *spans, uint64_t address)
{
    const struct span *last = NULL;

    for (size_t low = 0, high = spans->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct span *span = spans->items[middle];

        if (span->start <= address) {
            last = span;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return last && address < last->end ? last : NULL;
}
