/* One thread's tree of regions, whose nodes are paths in the arena. Only that thread uses it, and a
 * later thread may take it over. Whatever allocates blocks the thread's signals meanwhile. */
#pragma once

#include "trace/columns.h"

struct sdei_node {
    struct sdei_node *parent;
    struct sdei_source *region;
    struct sdei_path *path; /* it may be in a parent's arena, as may the gains */
    uint64_t *gains;        /* by column: the address of a struct sdei_gain, or 0 */
    size_t capacity;
};

/* A zeroed tree is empty. */
struct sdei_tree {
    struct sdei_table nodes;
    size_t count;
};

/* Counts an entry as begun, inside `parent` or at the top if that is NULL. Returns NULL if the tree
 * is full, or memory is out. */
struct sdei_node *sdei_tree_begin(struct sdei_tree *tree, struct sdei_node *parent,
                                  struct sdei_source *region);

/* Undoes that. */
void sdei_tree_take_back(struct sdei_node *node);

/* Counts it as completed. `before` has the values that the first `known` columns had at its start.
 */
void sdei_tree_end(struct sdei_node *node, uint64_t duration, const struct sdei_columns *columns,
                   const uint64_t *before, size_t known);
