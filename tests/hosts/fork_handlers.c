/* A host whose fork handlers were registered before libsde was loaded, as an allocator's are.
 * They run after any prepare handler of libsde's, and before its parent and child handlers. */
#include "exercise.h"
#include "harness.h"

enum phase {
    PREPARE,
    PARENT,
    CHILD,
    PHASES,
};

static void (*actions[PHASES])(void);
static atomic_llong uses, is_locked, is_preparing;
static pthread_mutex_t hosts_lock = PTHREAD_MUTEX_INITIALIZER;
static void *counter;

static void
act(enum phase phase)
{
    if (actions[phase])
        actions[phase]();
}

static void
on_prepare(void)
{
    act(PREPARE);
}

static void
on_parent(void)
{
    act(PARENT);
}

static void
on_child(void)
{
    act(CHILD);
}

static void
register_handlers(void)
{
    pthread_atfork(on_prepare, on_parent, on_child);
}

__attribute__((used, section(".preinit_array"))) static void (*const before_load)(void) =
    register_handlers;

static void
use_libsde(void)
{
    use_everything("InHandler");
    bump(counter, 1);
    uses++;
}

static void
check_child(void)
{
    REQUIRE(uses == (actions[PARENT] != use_libsde));
    REQUIRE(total_of("L::c") == 5 + uses);
    use_everything("InChild");
}

TEST_EACH(an_earlier_fork_handler_may_call_libsde, 2 * PHASES)
{
    counter = new_counter("c");
    if (_i / PHASES)
        bump_on_threads(counter, 5, 1); /* so the handler's is this thread's first increment */
    else
        bump(counter, 5);
    actions[_i % PHASES] = use_libsde;
    OK(in_child(check_child));
    EQ(uses, _i % PHASES != CHILD);
    EQ(total_of("L::c"), 5 + uses);
}

static void
lock(void)
{
    is_preparing = 1;
    pthread_mutex_lock(&hosts_lock);
}

static void
unlock(void)
{
    pthread_mutex_unlock(&hosts_lock);
}

static void *
use_libsde_under_lock(void *unused)
{
    pthread_mutex_lock(&hosts_lock);
    is_locked = 1;
    await(&is_preparing, 1);
    use_libsde();
    unlock();
    return unused;
}

TEST(an_earlier_fork_handler_may_wait_for_a_thread_that_calls_libsde)
{
    counter = new_counter("c");
    bump(counter, 5);
    actions[PREPARE] = lock;
    actions[PARENT] = actions[CHILD] = unlock;

    pthread_t holder = spawn(use_libsde_under_lock, NULL);

    await(&is_locked, 1);
    OK(in_child(check_child));
    join(holder);
    EQ(total_of("L::c"), 6);
}
