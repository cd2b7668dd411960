/* Finds what covers an address, in a list of ranges that do not nest. */
#pragma once

#include <stdint.h>

#include "util/list.h"

struct span {
    uint64_t start, end;
    void *owner;
    size_t rank; /* of those with one start, the highest is found */
};

/* The list's items are freed with free(). Sort it before searching it. */
void spans_add(struct list *spans, struct span span);
void spans_sort(struct list *spans);

/* NULL if nothing covers the address. */
const struct span *spans_find(const struct list *spans, uint64_t address);
