#include "thread/thread_block.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arena/arena.h"
#include "arena/places.h"
#include "base/hooks.h"
#include "base/thread_id.h"
#include "layout/services.h"

static _Atomic uint64_t blocks_made; /* in this arena; any thread adds, and a child clears it */

static void
describe(struct sdei_thread_block *block)
{
    uint64_t name[2] = {0};
    int saved_errno = errno;

    syscall(SYS_prctl, PR_GET_NAME, name, 0L, 0L, 0L);
    atomic_store(&block->tid, (uint32_t)sdei_thread_id());
    atomic_store(&block->name[0], name[0]);
    atomic_store(&block->name[1], name[1]);
    errno = saved_errno;
}

static bool
is_own(const struct sdei_thread_block *block, uint64_t serial)
{
    return sdei_arena_holds(block) && atomic_load(&block->serial) == serial;
}

struct sdei_thread_block *
sdei_thread_block_obtain(struct sdei_thread_block **kept, uint64_t serial)
{
    struct sdei_thread_block *block = *kept;

    if (is_own(block, serial))
        return block;
    if (!sdei_arena_holds(block) || block->is_kept) {
        if (!(block = sdei_arena_alloc(SDEI_BLOCK_THREAD, sizeof *block)))
            return NULL;
        block->is_kept = sdei_places_wishes().threads &&
                         atomic_fetch_add(&blocks_made, 1) < SDEI_MOST_KEPT_THREADS;
    }
    atomic_store(&block->serial, 0);
    describe(block);
    atomic_store(&block->serial, serial);
    return *kept = block;
}

void
sdei_thread_block_refresh(struct sdei_thread_block *block, uint64_t serial)
{
    if (is_own(block, serial))
        describe(block);
}

static void
forget_parents_blocks(void)
{
    atomic_store(&blocks_made, 0);
}

SDEI_HOOK(SDEI_START_BASE, SDEI_LEAVING_ARENA, forget_parents_blocks)
