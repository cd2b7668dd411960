#include "registry/lock.h"

#include "base/hooks.h"
#include "base/lock.h"

static struct sdei_lock lock;
/* The repair that sdei_registry_on_fork() last asked for. The lock protects these two. */
static void (*pending_repair)(void *subject);
static void *pending_subject;

void
sdei_registry_lock(void)
{
    if (sdei_lock(&lock, SDEI_RANK_REGISTRY) && pending_repair) {
        pending_repair(pending_subject);
        sdei_registry_on_fork(NULL, NULL);
    }
}

void
sdei_registry_unlock(void)
{
    SDEI_IN_ORDER();
    pending_repair = NULL;
    sdei_unlock(&lock, SDEI_RANK_REGISTRY);
}

void
sdei_registry_on_fork(void (*repair)(void *subject), void *subject)
{
    SDEI_IN_ORDER();
    pending_repair = NULL;
    SDEI_IN_ORDER();
    pending_subject = subject;
    SDEI_IN_ORDER();
    pending_repair = repair;
    SDEI_IN_ORDER();
}

/* A child makes the repair at once, because increments and reads do not take the registry lock and
 * would see the change half done. Taking the lock runs the repair. If this thread is busy, it has
 * forked from a signal handler and may hold the lock itself, so it must not wait for it. */
static void
repair_in_child(void)
{
    if (!sdei_is_busy()) {
        sdei_registry_lock();
        sdei_registry_unlock();
    }
}

SDEI_HOOK(SDEI_START_THREADS, SDEI_IN_FORK_CHILD, repair_in_child)
