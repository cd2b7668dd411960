/* The tree of regions of a whole run. Its nodes add up those of every thread and process. */
#pragma once

#include "base/table.h"
#include "util/list.h"

/* The entries of `event` that were made directly inside those of `parent`. If the event is a
 * counter and not a region, this is only what that gained during the parent's entries. */
struct path {
    const struct path *parent;
    const struct event *event;
    size_t depth; /* 1 for an outermost region */
    uint64_t count, unfinished;
    __int128_t time; /* of the completed entries */
    __int128_t gain;
    struct list children, gains;
};

/* A zeroed tree is empty. */
struct paths {
    struct path root; /* it has only children */
    struct list all;
    struct sdei_table by_key;
};

/* A new node is added to `siblings`, which is one of the parent's two lists. */
struct path *paths_obtain(struct paths *paths, const struct path *parent, const struct event *event,
                          struct list *siblings);

__int128_t paths_gain(const struct paths *paths, const struct path *path,
                      const struct event *counter);

/* The time that was not spent in a region inside. It means nothing if some entry is unfinished. */
__int128_t path_own_time(const struct path *path);

void paths_free(struct paths *paths);
