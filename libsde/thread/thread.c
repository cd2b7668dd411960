#include "thread/thread.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "arena/sharing.h"
#include "base/fork.h"
#include "base/hooks.h"
#include "base/memory.h"
#include "base/thread_id.h"
#include "thread/thread_block.h"

static struct sdei_directory empty_directory;
static _Atomic(struct sdei_thread *) records; /* any thread pushes and reads */
static struct sdei_pool unused_records;
/* How many records exist, and how many threads have asked for one since end_unseen_exits() last
 * searched. Any thread changes and reads them. */
static _Atomic uint32_t record_count, recent_arrivals;

/* Set at load. The key's destructor tells us of a thread's exit. Without a key, threads can still
 * count, but their records and shards are never recycled. */
static pthread_key_t exit_key;
static bool has_exit_key;

SDEI_TLS struct sdei_directory *sdei_directory = &empty_directory;
SDEI_TLS _Atomic uint64_t sdei_own_serial;
/* This stays set after leave_thread(), when the record may pass to another thread. has_record()
 * tells whether it is still this thread's. */
static SDEI_TLS struct sdei_thread *own_record;

#ifdef SDEI_OFFERS_INLINE_ADD
/* The inline increment of sde.h reaches sdei_directory by this exported name. */
SDEI_EXPORT extern _Thread_local struct sdei_directory *sde_inline_v1_table
    __attribute__((alias("sdei_directory")));
#endif

uint64_t
sdei_thread_take_serial(void)
{
    static _Atomic uint64_t last_serial;
    uint64_t none = 0;

    /* A signal handler may get there first. */
    atomic_compare_exchange_strong(&sdei_own_serial, &none, atomic_fetch_add(&last_serial, 1) + 1);
    return SDEI_LOAD(&sdei_own_serial);
}

/* The last release gives up the thread's shards and its record. Each shard leaves the thread's list
 * before it enters the pool, so a fork in between may leave one shard unused, but never gives it
 * two holders. */
void
sdei_thread_release(struct sdei_thread *thread)
{
    struct sdei_shard *shard;

    if (atomic_fetch_sub(&thread->references, 1) != 1)
        return;
    while ((shard = atomic_load(&thread->held))) {
        if (shard->list->slot < atomic_load(&thread->slots))
            SDEI_STORE(&atomic_load(&thread->directory)->parts[shard->list->slot], NULL);
        SDEI_STORE(&shard->holder, NULL);
        atomic_store(&shard->is_abandoned, true);
        atomic_store(&thread->held, (struct sdei_shard *)shard->link.next);
        sdei_pool_put(&shard->list->unheld, &shard->link);
    }
    atomic_store(&thread->holds_inherited, false);
    if (thread->last_error)
        thread->last_error[0] = '\0';
    sdei_pool_put(&unused_records, &thread->link);
}

/* A thread-exit destructor that runs after ours may still increment a counter. If a reader has
 * retained this thread, the increment must go to the shards that it reads, so the thread takes its
 * old record back. Returns false if that record has been released, or reused by another thread. */
static bool
take_back(struct sdei_thread *thread)
{
    uint32_t references = atomic_load(&thread->references);

    do {
        if (!references)
            return false;
    } while (!atomic_compare_exchange_weak(&thread->references, &references, references + 1));
    if (atomic_load(&thread->serial) == sdei_thread_serial())
        return true;
    sdei_thread_release(thread);
    return false;
}

/* Marks the thread as exited, and drops the reference that it had while it ran. */
static void
end_run(struct sdei_thread *thread)
{
    atomic_store(&thread->kernel_ids, 0);
    atomic_store(&thread->running_in, 0);
    sdei_thread_release(thread);
}

/* glibc calls free() after a thread's last destructor. If the host's free() increments a counter,
 * the thread takes a record again, and we never hear of its exit. So this asks the kernel which
 * threads are gone. It searches only after a number of new threads that grows with the number of
 * records, which keeps the cost for each thread constant. */
static void
end_unseen_exits(void)
{
    if (!has_exit_key || atomic_load(&recent_arrivals) < atomic_load(&record_count) / 2 + 16)
        return;
    atomic_store(&recent_arrivals, 0);

    pid_t process = getpid();

    for (struct sdei_thread *thread = atomic_load(&records); thread; thread = thread->next) {
        uint64_t ids = atomic_load(&thread->kernel_ids);

        if ((pid_t)(ids >> 32) == process && sdei_thread_id_is_gone(process, (pid_t)ids) &&
            atomic_compare_exchange_strong(&thread->kernel_ids, &ids, 0))
            end_run(thread);
    }
}

static struct sdei_thread *
take_record(void)
{
    if (own_record && take_back(own_record))
        return own_record;

    struct sdei_thread *thread = (struct sdei_thread *)sdei_pool_take(&unused_records);

    atomic_fetch_add(&recent_arrivals, 1);
    if (!thread) {
        end_unseen_exits();
        thread = (struct sdei_thread *)sdei_pool_take(&unused_records);
    }
    if (!thread) {
        thread = sdei_alloc_lines(sizeof *thread);
        if (!thread)
            return NULL;
        atomic_init(&thread->directory, &empty_directory);
        atomic_fetch_add(&record_count, 1);
        SDEI_PUSH(&records, thread);
    }
    atomic_store(&thread->serial, sdei_thread_serial());
    atomic_store(&thread->references, 1);
    return thread;
}

static bool
has_record(void)
{
    return own_record && !sdei_thread_has_exited(own_record, sdei_thread_serial());
}

struct sdei_thread *
sdei_thread_self(void)
{
    if (has_record())
        return own_record;

    int saved_errno = errno;
    sigset_t mask = sdei_block_signals();
    bool is_new = !has_record(); /* a signal handler may have got there first */

    if (is_new && (own_record = take_record())) {
        atomic_store(&own_record->running_in, sdei_fork_epoch());
        atomic_store(&own_record->kernel_ids,
                     (uint64_t)getpid() << 32 | (uint32_t)sdei_thread_id());
        sdei_directory = atomic_load(&own_record->directory);
    }
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    /* This comes last, because glibc allocates here for keys past its 32nd, and the host's
     * allocator may call libsde, which must then find the record. */
    if (is_new && own_record && has_exit_key)
        pthread_setspecific(exit_key, own_record);
    errno = saved_errno;
    return own_record;
}

struct sdei_thread_block *
sdei_thread_show(void)
{
    return sdei_thread_block_obtain(&own_record->block, sdei_thread_serial());
}

void
sdei_thread_begin_child(void)
{
    if (has_record())
        sdei_thread_block_refresh(own_record->block, sdei_thread_serial());
    atomic_store(&sdei_directory->size, 0);
}

struct sdei_thread *
sdei_thread_retain(void)
{
    struct sdei_thread *thread = sdei_thread_self();

    if (thread)
        atomic_fetch_add(&thread->references, 1);
    return thread;
}

/* A running thread has one reference of its own, and any others are retainers'. An exit clears
 * `running_in` before it drops its own, so a retainer's is never mistaken for that one. */
static bool
is_retained(const struct sdei_thread *thread)
{
    uint32_t references = atomic_load(&thread->references);

    return references > 1 || (references == 1 && !atomic_load(&thread->running_in));
}

const struct sdei_thread *
sdei_thread_next_retained(const struct sdei_thread *previous)
{
    const struct sdei_thread *thread = previous ? previous->next : atomic_load(&records);

    while (thread && !is_retained(thread))
        thread = thread->next;
    return thread;
}

/* The destructor of `exit_key`. If a later destructor uses libsde, sdei_thread_self() sets the key
 * again, and glibc then calls this again. */
static void
leave_thread(void *thread)
{
    sdei_hooks_run(SDEI_AT_THREAD_EXIT);

    sigset_t mask = sdei_block_signals();

    /* It may have been given a name since its first count. */
    sdei_sharing_notice_fork();
    sdei_thread_block_refresh(((struct sdei_thread *)thread)->block, sdei_thread_serial());
    sdei_directory = &empty_directory;
    end_run(thread);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

static void
release_lost_threads(void)
{
    uint32_t epoch = sdei_fork_epoch();

    if (has_record())
        atomic_store(&own_record->running_in, epoch);
    for (struct sdei_thread *thread = atomic_load(&records); thread; thread = thread->next) {
        uint32_t running_in = atomic_load(&thread->running_in);

        if (running_in && running_in != epoch)
            end_run(thread);
    }
}

/* Threads go on counting between the saving of their counts and the fork itself. With a directory
 * of size 0 they take the slow path, which saves each count again. */
static void
close_directories(void)
{
    SDEI_FOR_EACH(const struct sdei_thread, thread, &records) {
        struct sdei_directory *directory = atomic_load(&thread->directory);

        atomic_store(&directory->size, 0);
    }
}

static void
forget_directories(void)
{
    sdei_directory = &empty_directory;
    SDEI_FOR_EACH(struct sdei_thread, thread, &records) {
        atomic_store(&thread->holds_inherited, atomic_load(&thread->held) != NULL);
        atomic_store(&thread->slots, 0);
        atomic_store(&thread->directory, &empty_directory);
    }
}

SDEI_HOOK(SDEI_START_THREADS, SDEI_IN_FORK_CHILD, release_lost_threads)
SDEI_HOOK(SDEI_START_BASE, SDEI_SAVING_FOR_CHILD, close_directories)
SDEI_HOOK(SDEI_START_BASE, SDEI_LEAVING_ARENA, forget_directories)

SDEI_START_THREADS static void
create_exit_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, leave_thread) == 0;
}
