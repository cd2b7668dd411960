#include "base/pool.h"

#include <stdbool.h>

#include "base/sanitizers.h"

#ifdef __LP64__
__extension__ typedef unsigned __int128 double_word;
#else
typedef uint64_t double_word;
#endif

union state {
    struct sdei_pool pool;
    double_word bits;
};

/* sdei_pool_take() may read the link of an object that another thread has just taken and is using.
 * Its compare-and-swap then fails and the value is discarded, but the sanitizers cannot know
 * that. */
#define UNSANITIZED __attribute__((no_sanitize("address", "thread")))

/* The version is loaded first. If the compare-and-swap later finds it unchanged, then the top and
 * its link, which were loaded after it, are unchanged too. */
UNSANITIZED static union state
load(const struct sdei_pool *pool)
{
    union state seen;

    seen.pool.version = __atomic_load_n(&pool->version, __ATOMIC_ACQUIRE);
    seen.pool.top = __atomic_load_n(&pool->top, __ATOMIC_ACQUIRE);
    return seen;
}

UNSANITIZED static bool
replace_top(struct sdei_pool *pool, union state seen, struct sdei_link *top)
{
    union state next = {.pool = {top, seen.pool.version + 1}};

    return __sync_bool_compare_and_swap(&((union state *)pool)->bits, seen.bits, next.bits);
}

UNSANITIZED void
sdei_pool_put(struct sdei_pool *pool, struct sdei_link *link)
{
    union state seen;

    sdei_sanitizer_release(pool);
    do {
        seen = load(pool);
        __atomic_store_n(&link->next, seen.pool.top, __ATOMIC_RELAXED);
    } while (!replace_top(pool, seen, link));
}

UNSANITIZED struct sdei_link *
sdei_pool_take(struct sdei_pool *pool)
{
    union state seen;

    do {
        seen = load(pool);
        if (!seen.pool.top)
            return NULL;
    } while (!replace_top(pool, seen, __atomic_load_n(&seen.pool.top->next, __ATOMIC_RELAXED)));
    sdei_sanitizer_acquire(pool);
    return seen.pool.top;
}
