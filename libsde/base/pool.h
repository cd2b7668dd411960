/* A lock-free stack of objects that are free for reuse. Any thread or signal handler may use it.
 * The objects' memory must stay mapped for ever. A zeroed pool is empty. */
#pragma once

#include <stdint.h>

/* A member of each object. The object may use it for other things while it is out of the pool. */
struct sdei_link {
    struct sdei_link *next;
};

/* Both words are swapped at once. The version tells a top that was taken and put back from one
 * that never moved, whose successor is therefore still the same. */
struct sdei_pool {
    _Alignas(2 * sizeof(void *)) struct sdei_link *top;
    uintptr_t version;
};

void sdei_pool_put(struct sdei_pool *pool, struct sdei_link *link);

/* Returns NULL if the pool is empty. */
struct sdei_link *sdei_pool_take(struct sdei_pool *pool);
