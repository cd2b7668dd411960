#include "thread/shards.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

#include "base/memory.h"

enum {
    SMALLEST_DIRECTORY_BYTES = 1024,
};

/* What one thread holds. It is recycled like a shard, and only its holder touches it. */
struct holder {
    struct holder *next;
    _Atomic bool is_taken;
    _Atomic(struct sdei_directory *) directory; /* these two are atomic for the child of a fork */
    _Atomic(struct sdei_shard *) held;
};

static struct sdei_directory empty_directory;
static _Atomic(struct holder *) holders;
static pthread_key_t exit_key;
static void (*exit_hook)(void); /* set at load */

SDEI_TLS struct sdei_directory *sdei_directory = &empty_directory;
SDEI_TLS _Atomic uint64_t sdei_own_serial;
static SDEI_TLS struct holder *own_holder;

#ifdef SDEI_HAS_SINGLE_ADD
/* The name by which the inline increment of sde.h reaches it. */
SDEI_EXPORT extern _Thread_local struct sdei_directory *sde_inline_v1_table
    __attribute__((alias("sdei_directory")));
#endif

void
sdei_shards_init(struct sdei_shards *shards)
{
    static _Atomic uint32_t last_slot;

    shards->slot = atomic_fetch_add(&last_slot, 1) + 1;
}

uint64_t
sdei_thread_take_serial(void)
{
    static _Atomic uint64_t last_serial;
    uint64_t none = 0;

    /* A signal handler may get there first. */
    atomic_compare_exchange_strong(&sdei_own_serial, &none, atomic_fetch_add(&last_serial, 1) + 1);
    return SDEI_LOAD(&sdei_own_serial);
}

static sigset_t
block_signals(void)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    return before;
}

static struct holder *
take_holder(void)
{
    struct holder *holder = atomic_load(&holders);

    while (holder && (atomic_load(&holder->is_taken) || atomic_exchange(&holder->is_taken, true)))
        holder = holder->next;
    if (!holder) {
        holder = sdei_keep_lines(sizeof *holder);
        if (!holder)
            return NULL;
        atomic_init(&holder->is_taken, true);
        atomic_init(&holder->directory, &empty_directory);
        SDEI_PUSH(&holders, holder);
    }
    /* glibc allocates here only for keys past its 32nd, and ours is made at load. */
    if (pthread_setspecific(exit_key, holder) != 0) {
        atomic_store(&holder->is_taken, false);
        return NULL;
    }
    return holder;
}

/* The old directory stays: this may be a signal handler, and the code under it may be using it. */
static bool
make_room(struct holder *holder, uint32_t slot)
{
    size_t bytes = SMALLEST_DIRECTORY_BYTES;

    if (slot < atomic_load(&holder->directory)->size)
        return true;
    while (bytes < sizeof(struct sdei_directory) + ((size_t)slot + 1) * sizeof(void *))
        bytes *= 2;

    struct sdei_directory *directory = sdei_keep_lines(bytes);

    if (!directory)
        return false;
    directory->size = (bytes - sizeof *directory) / sizeof(void *);
    for (struct sdei_shard *shard = atomic_load(&holder->held); shard; shard = shard->next_held)
        directory->shards[atomic_load(&shard->held_as)] = shard;
    atomic_store(&holder->directory, directory);
    return true;
}

static struct sdei_shard *
take_shard(struct sdei_shards *shards, const struct sdei_shard_maker *maker)
{
    struct sdei_shard *shard;

    for (shard = atomic_load(&shards->first); shard; shard = shard->next)
        if (sdei_shard_borrow(shards, shard))
            return shard;
    shard = maker->create();
    if (shard) {
        atomic_init(&shard->held_as, shards->slot);
        SDEI_PUSH(&shards->first, shard);
    }
    return shard;
}

static struct sdei_shard *
attach(struct sdei_shards *shards, const struct sdei_shard_maker *maker)
{
    if (!own_holder)
        own_holder = take_holder();
    if (!own_holder || !make_room(own_holder, shards->slot))
        return NULL;
    sdei_directory = atomic_load(&own_holder->directory);

    struct sdei_shard *shard = take_shard(shards, maker);

    if (!shard)
        return NULL;
    if (maker->adopt)
        maker->adopt(shards, shard);
    shard->next_held = atomic_load(&own_holder->held);
    atomic_store(&own_holder->held, shard);
    return sdei_directory->shards[shards->slot] = shard;
}

struct sdei_shard *
sdei_shard_obtain(struct sdei_shards *shards, const struct sdei_shard_maker *maker)
{
    struct sdei_shard *shard = sdei_shard_find(shards->slot);

    if (shard)
        return shard;

    int saved_errno = errno;
    sigset_t mask = block_signals();

    shard = sdei_shard_find(shards->slot); /* a signal handler may have got there first */
    if (!shard)
        shard = attach(shards, maker);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    errno = saved_errno;
    return shard;
}

/* Each shard leaves the list before it is freed, so a fork at any point at worst strands one. */
static void
release_holder(struct holder *holder)
{
    struct sdei_shard *shard;

    while ((shard = atomic_load(&holder->held))) {
        atomic_load(&holder->directory)->shards[atomic_load(&shard->held_as)] = NULL;
        atomic_store(&holder->held, shard->next_held);
        sdei_shard_give_back(shard);
    }
    atomic_store(&holder->is_taken, false);
}

/* A later destructor that counts takes a holder again, and glibc then calls this again. */
static void
leave_thread(void *holder)
{
    if (exit_hook)
        exit_hook();

    sigset_t mask = block_signals();

    sdei_directory = &empty_directory;
    own_holder = NULL;
    release_holder(holder);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

static void
release_lost_threads(void)
{
    sigset_t mask = block_signals();

    for (struct holder *holder = atomic_load(&holders); holder; holder = holder->next)
        if (holder != own_holder)
            release_holder(holder);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

void
sdei_thread_on_exit(void (*hook)(void))
{
    exit_hook = hook;
}

SDEI_START_THREADS static void
follow_threads(void)
{
    pthread_key_create(&exit_key, leave_thread);
    pthread_atfork(NULL, NULL, release_lost_threads);
}
