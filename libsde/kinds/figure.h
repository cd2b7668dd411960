/* The source of a modifier. It holds no data: "name:MAX", for one, computes a figure from the
 * source of "name" each time that it is read. */
#pragma once

#include "kinds/event.h"

/* The details of a modifier's definition. */
struct sdei_figure_details {
    struct sdei_source *parent;
    int number; /* the `figure` in the modifier's row */
};

/* Set under the registry lock, before the event goes live. Any thread reads it. */
struct sdei_figure {
    struct sdei_source source;
    _Atomic(struct sdei_source *) parent;
    _Atomic int number;
};

static inline bool
sdei_figure_open(struct sdei_source *source, const void *new_details, bool is_revival)
{
    const struct sdei_figure_details *details = new_details;

    atomic_store(&((struct sdei_figure *)source)->parent, details->parent);
    atomic_store(&((struct sdei_figure *)source)->number, details->number);
    return is_revival;
}

static inline void *
sdei_figure_parent(const struct sdei_source *source)
{
    return atomic_load(&((const struct sdei_figure *)source)->parent);
}

static inline int
sdei_figure_number(const struct sdei_source *source)
{
    return atomic_load(&((const struct sdei_figure *)source)->number);
}

/* The fields that every kind of modifier has in its struct sdei_kind. */
#define SDEI_FIGURE_ROW                                                                            \
    .name = "modifier", .number = SDE_KIND_MODIFIER, .size = sizeof(struct sdei_figure),           \
    .is_always_instant = true, .open = sdei_figure_open
