/* The checks of -Dcheck_locks=true must be able to fail. */
#include <signal.h>
#include <sys/wait.h>

#include "harness.h"

#include "base/lock.h"
#include "base/memory.h"

static struct sdei_lock held, wanted;
static void (*action)(void);
static struct sde_reader *reader;

static void
allocate(void)
{
    void *memory = sdei_alloc_for_caller(1);

    free(memory);
}

static long long
callback(void *unused)
{
    return unused == NULL;
}

static void
read_callback(void)
{
    integer_of(reader);
}

static void
lock_out_of_order(void)
{
    sdei_lock(&wanted, SDEI_RANK_REGISTRY);
    sdei_unlock(&wanted, SDEI_RANK_REGISTRY);
}

static void
act_under_lock(void)
{
    sdei_lock(&held, SDEI_RANK_COLLECTION);
    action();
}

TEST_EACH(calling_out_or_locking_out_of_order_aborts, 3)
{
    static void (*const actions[])(void) = {allocate, read_callback, lock_out_of_order};
    static const char *const messages[] = {"malloc", "a callback", "does not rank higher"};

    OK(papi_sde_register_counter_cb(library, "f", PAPI_SDE_INSTANT, 0, callback, NULL));
    reader = reader_of("L::f", 0);
    action = actions[_i];
    OK(in_child(action));
    capture_stderr();

    int status = in_child(act_under_lock);

    ck_assert_ptr_nonnull(strstr(captured_stderr(), messages[_i]));
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}
