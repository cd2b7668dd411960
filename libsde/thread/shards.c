#include "thread/shards.h"

#include <pthread.h>

#include "base/memory.h"

enum {
    SMALLEST_DIRECTORY_BYTES = 1024,
};

void
sdei_shards_init(struct sdei_shards *shards)
{
    static _Atomic uint32_t last_slot;

    shards->slot = atomic_fetch_add(&last_slot, 1) + 1;
}

/* Grows this thread's directory until it has the slot. The old directory is never freed, because
 * this may be running in a signal handler, and the interrupted code may be using it. */
static bool
make_room(struct sdei_thread *thread, uint32_t slot)
{
    size_t bytes = SMALLEST_DIRECTORY_BYTES;

    if (slot < sdei_directory->size)
        return true;
    while (bytes < sizeof(struct sdei_directory) + ((size_t)slot + 1) * sizeof(void *))
        bytes *= 2;

    struct sdei_directory *directory = sdei_alloc_lines(bytes);

    if (!directory)
        return false;
    directory->size = (bytes - sizeof *directory) / sizeof(void *);
    for (struct sdei_shard *shard = atomic_load(&thread->held); shard;
         shard = (struct sdei_shard *)shard->link.next)
        SDEI_STORE(&directory->shards[shard->list->slot], shard);
    atomic_store(&thread->directory, directory);
    sdei_directory = directory;
    return true;
}

static struct sdei_shard *
take_shard(struct sdei_shards *shards, const struct sdei_shard_maker *maker)
{
    struct sdei_shard *shard = (struct sdei_shard *)sdei_pool_take(&shards->unheld);

    if (!shard && (shard = maker->create(atomic_fetch_add(&shards->count, 1)))) {
        shard->list = shards;
        SDEI_PUSH(&shards->first, shard);
    }
    return shard;
}

static struct sdei_shard *
attach(struct sdei_thread *thread, struct sdei_shards *shards, const struct sdei_shard_maker *maker)
{
    struct sdei_shard *shard = make_room(thread, shards->slot) ? take_shard(shards, maker) : NULL;

    if (!shard)
        return NULL;
    if (maker->adopt)
        maker->adopt(shard);
    shard->link.next = (struct sdei_link *)atomic_load(&thread->held);
    atomic_store(&thread->held, shard);
    atomic_store(&sdei_directory->shards[shards->slot], shard);
    return shard;
}

struct sdei_shard *
sdei_shard_obtain(struct sdei_shards *shards, const struct sdei_shard_maker *maker)
{
    struct sdei_shard *shard = sdei_shard_find(shards->slot);
    struct sdei_thread *thread = shard ? NULL : sdei_thread_self();

    if (!thread)
        return shard;

    sigset_t mask = sdei_block_signals();

    shard = sdei_shard_find(shards->slot); /* a signal handler may have got there first */
    if (!shard)
        shard = attach(thread, shards, maker);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return shard;
}
