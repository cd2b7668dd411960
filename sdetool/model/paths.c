#include "model/paths.h"

#include <stdlib.h>

#include "util/memory.h"

struct key {
    const struct path *parent;
    const struct event *event;
};

static bool
has_key(const void *record, const void *wanted)
{
    const struct path *path = record;
    const struct key *key = wanted;

    return path->parent == key->parent && path->event == key->event;
}

static struct path *
find(const struct paths *paths, struct key key)
{
    return sdei_table_find(&paths->by_key, sdei_hash(&key, sizeof key), has_key, &key);
}

struct path *
paths_obtain(struct paths *paths, const struct path *parent, const struct event *event,
             struct list *siblings)
{
    struct key key = {parent, event};
    struct path *path = find(paths, key);

    if (path)
        return path;
    path = new_zeroed(1, sizeof *path);
    *path = (struct path){parent, event, .depth = parent->depth + 1};
    hash_table_add(&paths->by_key, sdei_hash(&key, sizeof key), path);
    list_add(&paths->all, path);
    list_add(siblings, path);
    return path;
}

__int128_t
paths_gain(const struct paths *paths, const struct path *path, const struct event *counter)
{
    const struct path *gain = find(paths, (struct key){path, counter});

    return gain ? gain->gain : 0;
}

/* An unfinished entry has no time, but the regions inside it may have. */
static __int128_t
time_inside(const struct path *path)
{
    __int128_t sum = 0;

    FOR_EACH(const struct path, child, &path->children) {
        __int128_t below = child->unfinished ? time_inside(child) : 0;

        sum += below > child->time ? below : child->time;
    }
    return sum;
}

__int128_t
path_own_time(const struct path *path)
{
    __int128_t inside = time_inside(path);

    return path->time > inside ? path->time - inside : 0;
}

static void
free_path(void *item)
{
    struct path *path = item;

    list_clear(&path->children, NULL);
    list_clear(&path->gains, NULL);
    free(path);
}

void
paths_free(struct paths *paths)
{
    list_clear(&paths->root.children, NULL);
    list_clear(&paths->all, free_path);
    sdei_table_forget(&paths->by_key);
}
