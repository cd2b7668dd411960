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

struct sdei_shard *
sdei_shard_held_by(const struct sdei_thread *thread, const struct sdei_shards *shards)
{
    sdei_sharing_notice_fork();

    size_t slots = atomic_load(&thread->slots);
    const struct sdei_directory *directory = atomic_load(&thread->directory);
    const struct sdei_part *part =
        shards->slot < slots ? atomic_load(&directory->parts[shards->slot]) : NULL;

    if (part || !atomic_load(&thread->holds_inherited))
        return part ? sdei_shard_of(part) : NULL;
    SDEI_FOR_EACH(struct sdei_shard, shard, &shards->first)
        if (atomic_load(&shard->holder) == thread)
            return shard;
    return NULL;
}

void
sdei_shard_drop_part(struct sdei_shard *shard)
{
    const struct sdei_thread *holder = atomic_load(&shard->holder);

    if (holder && shard->list->slot < atomic_load(&holder->slots))
        atomic_store(&atomic_load(&holder->directory)->parts[shard->list->slot], NULL);
    atomic_load(&shard->part)->block.size = 0;
}

/* Grows this thread's directory until it has the slot. The old directory is never freed, because
 * this may be running in a signal handler, and the interrupted code may be using it. */
static bool
make_room(struct sdei_thread *thread, uint32_t slot)
{
    size_t bytes = SMALLEST_DIRECTORY_BYTES;

    if (slot < atomic_load(&thread->slots))
        return true;
    while (bytes < sizeof(struct sdei_directory) + ((size_t)slot + 1) * sizeof(void *))
        bytes *= 2;

    struct sdei_directory *directory =
        sdei_sharing_has_begun() ? sdei_alloc_wiped(bytes) : sdei_alloc_lines(bytes);
    size_t slots = (bytes - sizeof *directory) / sizeof(void *);

    if (!directory)
        return false;
    for (struct sdei_shard *shard = atomic_load(&thread->held); shard;
         shard = (struct sdei_shard *)shard->link.next)
        if (shard->list->slot < slots && sdei_part_of(shard))
            SDEI_STORE(&directory->parts[shard->list->slot], sdei_part_of(shard));
    atomic_store(&thread->directory, directory);
    atomic_store(&thread->slots, slots);
    return true;
}

/* Turns the thread's fast paths on, unless a fork is in progress. A thread that forks changes the
 * phase and then closes the directories, so either it closes this one, or we see the phase. */
static void
open_directory(const struct sdei_thread *thread)
{
    sdei_directory = atomic_load(&thread->directory);
    atomic_store(&sdei_directory->size, atomic_load(&thread->slots));
    if (!sdei_sharing_is_steady())
        atomic_store(&sdei_directory->size, 0);
}

static bool
give_part(struct sdei_shard *shard, const struct sdei_shard_maker *maker)
{
    struct sdei_part *part = maker->create_part(shard);

    if (part)
        atomic_store(&shard->part, part);
    return part;
}

static bool
can_be_written(const struct sdei_shard *shard, const struct sdei_shard_maker *maker)
{
    return maker->is_renewable || sdei_part_of(shard);
}

static struct sdei_shard *
take_shard(struct sdei_shards *shards, const struct sdei_shard_maker *maker)
{
    struct sdei_shard *shard;

    while ((shard = (struct sdei_shard *)sdei_pool_take(&shards->unheld)))
        if (can_be_written(shard, maker))
            return shard;
    if (!(shard = maker->create(atomic_fetch_add(&shards->count, 1))))
        return NULL;
    shard->list = shards;
    if (!give_part(shard, maker))
        return NULL;
    SDEI_PUSH(&shards->first, shard);
    return shard;
}

static struct sdei_shard *
hold_new_shard(struct sdei_thread *thread, struct sdei_shards *shards,
               const struct sdei_shard_maker *maker)
{
    struct sdei_shard *shard = take_shard(shards, maker);

    if (!shard)
        return NULL;
    if (!sdei_part_of(shard) && !give_part(shard, maker)) {
        sdei_pool_put(&shards->unheld, &shard->link);
        return NULL;
    }
    atomic_store(&shard->is_abandoned, false);
    if (maker->adopt)
        maker->adopt(shard);
    shard->link.next = (struct sdei_link *)atomic_load(&thread->held);
    atomic_store(&thread->held, shard);
    atomic_store(&shard->holder, thread);
    return shard;
}

/* The thread may hold a shard already: a signal handler may have got there first, or it may have
 * held one before a fork. */
static struct sdei_shard *
attach(struct sdei_thread *thread, struct sdei_shards *shards, const struct sdei_shard_maker *maker)
{
    struct sdei_shard *shard = sdei_shard_held_by(thread, shards);

    if (!make_room(thread, shards->slot))
        return NULL;
    if (!shard || !can_be_written(shard, maker))
        shard = hold_new_shard(thread, shards, maker);
    if (!shard || (!sdei_part_of(shard) && !give_part(shard, maker)))
        return NULL;
    atomic_store(&atomic_load(&thread->directory)->parts[shards->slot], sdei_part_of(shard));
    open_directory(thread);
    return shard;
}

struct sdei_shard *
sdei_shard_obtain(struct sdei_shards *shards, const struct sdei_shard_maker *maker)
{
    const struct sdei_part *part = sdei_part_find(shards->slot);
    struct sdei_shard *shard = part ? sdei_shard_of(part) : NULL;
    struct sdei_thread *thread = shard ? NULL : sdei_thread_self();

    if (!thread)
        return shard;

    sigset_t mask = sdei_block_signals();

    shard = attach(thread, shards, maker);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return shard;
}
