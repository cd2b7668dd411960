/* A lock-free stack of objects that are free for reuse. Any thread or signal handler may use it.
 * The objects' memory must stay mapped for ever. A zeroed pool is empty. */
#pragma once

#include <stdint.h>

/* A member of each object. The object may use it for other things while it is out of the pool. */
struct sdei_link {
    struct sdei_link *next;
};

/* One compare-and-swap replaces both words, and advances the version. That prevents the ABA
 * problem: a top that was taken and put back may have a different successor by now. */
struct sdei_pool {
    _Alignas(2 * sizeof(void *)) struct sdei_link *top;
    uintptr_t version;
};

void sdei_pool_put(struct sdei_pool *pool, struct sdei_link *link);

/* Returns NULL if the pool is empty. */
struct sdei_link *sdei_pool_take(struct sdei_pool *pool);
