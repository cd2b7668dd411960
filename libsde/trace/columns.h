/* The counters whose gains one thread notes at each region entry: those that it has counted in and
 * that sdetool may want. Each keeps its place, its column, even when a later thread takes over.
 * Only that thread uses them. */
#pragma once

#include "base/table.h"
#include "kinds/counter.h"

struct sdei_column {
    struct sdei_counter *counter;
    const struct sdei_cell *cell; /* NULL if the present thread has none */
    uint64_t origin;              /* the cell's value when the thread took it */
};

/* A zeroed struct has none. */
struct sdei_columns {
    struct sdei_column *all;
    size_t count, capacity;
    struct sdei_table places;        /* finds a counter's column */
    const struct sdei_shard *newest; /* of the thread's shards, at the last update */
};

/* Both need signals blocked, and return false if memory is out. The first adds the cells that the
 * thread has taken since the last call. The second makes an array have room for a word for each
 * column; new words are 0. */
bool sdei_columns_update(struct sdei_columns *columns, const struct sdei_thread *thread);
bool sdei_columns_fit(const struct sdei_columns *columns, uint64_t **words, size_t *capacity);

/* For a new thread. */
void sdei_columns_forget_cells(struct sdei_columns *columns);

/* What the thread has counted. */
static inline uint64_t
sdei_column_value(const struct sdei_column *column)
{
    return column->cell ? sdei_cell_value(column->cell) - column->origin : 0;
}
