#include "base/lock.h"

#include <pthread.h>
#include <sched.h>
#include <time.h>

static struct {
    _Alignas(SDEI_CACHE_LINE) pthread_mutex_t mutex;
} locks[SDEI_LOCK_COUNT];

struct sdei_spin_lock sdei_set_locks[SDEI_LOCK_STRIPES];
_Atomic uint32_t sdei_fork_epoch = 1;
SDEI_TLS _Atomic uint32_t sdei_busy_depth;

void
sdei_lock(enum sdei_lock lock)
{
    sdei_busy_begin();
    pthread_mutex_lock(&locks[lock].mutex);
}

void
sdei_unlock(enum sdei_lock lock)
{
    pthread_mutex_unlock(&locks[lock].mutex);
    sdei_busy_end();
}

void
sdei_back_off(unsigned attempt)
{
    if (attempt < 16)
        sched_yield();
    else
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
}

void
sdei_spin_lock(struct sdei_spin_lock *lock)
{
    for (unsigned attempt = 0; SDEI_LOAD(&lock->is_held) || !sdei_spin_try(lock); attempt++)
        sdei_back_off(attempt);
}

static void
lock_all(void)
{
    for (enum sdei_lock lock = 0; lock < SDEI_LOCK_COUNT; lock++)
        sdei_lock(lock);
    for (size_t i = 0; i < SDEI_LOCK_STRIPES; i++)
        sdei_spin_lock(&sdei_set_locks[i]);
}

static void
unlock_all(void)
{
    for (enum sdei_lock lock = 0; lock < SDEI_LOCK_COUNT; lock++)
        sdei_unlock(lock);
    for (size_t i = 0; i < SDEI_LOCK_STRIPES; i++)
        sdei_spin_unlock(&sdei_set_locks[i]);
}

static void
begin_epoch_in_child(void)
{
    atomic_fetch_add(&sdei_fork_epoch, 1);
    unlock_all();
}

SDEI_START_BASE static void
create_locks(void)
{
    for (enum sdei_lock lock = 0; lock < SDEI_LOCK_COUNT; lock++)
        pthread_mutex_init(&locks[lock].mutex, NULL);
    pthread_atfork(lock_all, unlock_all, begin_epoch_in_child);
}
