#include "trace/tree.h"

#include <errno.h>

#include "base/memory.h"
#include "kinds/metric.h"
#include "layout/services.h"

static bool
is_like(const void *node, const void *key)
{
    const struct sdei_node *left = node, *right = key;

    return left->parent == right->parent && left->region == right->region;
}

/* Only one thread writes the word, and never from two places at once. */
static void
add(_Atomic uint64_t *word, uint64_t amount)
{
    SDEI_STORE(word, SDEI_LOAD(word) + amount);
}

static struct sdei_node *
add_node(struct sdei_tree *tree, uint32_t hash, const struct sdei_node *like)
{
    struct sdei_node *node =
        sdei_table_reserve(&tree->nodes) ? sdei_alloc_forever(sizeof *node) : NULL;

    if (node) {
        *node = *like;
        sdei_table_insert(&tree->nodes, hash, node);
        tree->count++;
    }
    return node;
}

/* A signal handler may have forked since the parent was shown. */
static bool
show(struct sdei_node *node)
{
    if (node->parent && !sdei_arena_holds(node->parent->path))
        return false;

    const struct sdei_metric *metric = sdei_metric_obtain(node->region);
    struct sdei_path *path = metric ? sdei_arena_alloc(SDEI_BLOCK_PATH, sizeof *path) : NULL;

    if (!path)
        return false;
    path->parent = node->parent ? (uintptr_t)node->parent->path : 0;
    path->metric = (uintptr_t)metric;
    sdei_arena_push(&sdei_arena_open()->extras, &path->block);
    node->path = path;
    return true;
}

struct sdei_node *
sdei_tree_begin(struct sdei_tree *tree, struct sdei_node *parent, struct sdei_source *region)
{
    const struct sdei_node like = {.parent = parent, .region = region};
    uint32_t hash = sdei_hash_word((uintptr_t)parent * 31 + (uintptr_t)region);
    struct sdei_node *node = sdei_table_find(&tree->nodes, hash, is_like, &like);

    if (SDEI_UNLIKELY(!node && tree->count == SDEI_MOST_PATHS))
        return NULL;
    if (SDEI_UNLIKELY(!node || !sdei_arena_holds(node->path))) {
        sigset_t mask = sdei_block_signals();

        if (!(node || (node = add_node(tree, hash, &like))) || !show(node))
            node = NULL;
        pthread_sigmask(SIG_SETMASK, &mask, NULL);
    }
    if (node)
        add(&node->path->begun, 1);
    return node;
}

void
sdei_tree_take_back(struct sdei_node *node)
{
    add(&node->path->begun, UINT64_MAX);
}

SDEI_NOINLINE static struct sdei_gain *
create_gain(struct sdei_node *node, const struct sdei_columns *columns, size_t index)
{
    sigset_t mask = sdei_block_signals();
    const struct sdei_metric *metric =
        sdei_columns_fit(columns, &node->gains, &node->capacity)
            ? sdei_metric_obtain(&columns->all[index].counter->source)
            : NULL;
    struct sdei_gain *gain = metric ? sdei_arena_alloc(SDEI_BLOCK_GAIN, sizeof *gain) : NULL;

    if (gain) {
        gain->metric = (uintptr_t)metric;
        sdei_arena_push(&node->path->gains, &gain->block);
        node->gains[index] = (uintptr_t)gain;
    } else {
        sdei_arena_fail(ENOMEM);
    }
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return gain;
}

void
sdei_tree_end(struct sdei_node *node, uint64_t duration, const struct sdei_columns *columns,
              const uint64_t *before, size_t known)
{
    for (size_t i = 0; i < columns->count; i++) {
        uint64_t change = sdei_column_value(&columns->all[i]) - (i < known ? before[i] : 0);

        if (!change)
            continue;

        struct sdei_gain *gain = i < node->capacity ? (void *)(uintptr_t)node->gains[i] : NULL;

        if (sdei_arena_holds(gain) || (gain = create_gain(node, columns, i)))
            add(&gain->value, change);
    }
    add(&node->path->time, duration);
    add(&node->path->count, 1);
}
