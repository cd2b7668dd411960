/* A host that forks while another thread's registration holds glibc's lock on the exit handlers.
 * A child that inherited the lock could never exit. */
#include <dlfcn.h>
#include <unistd.h>

#include "harness.h"
#include "waiter.h"

void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");

static _Thread_local volatile bool should_pause;
static atomic_llong is_inside, may_leave;

/* glibc calls this under that lock, when its list of handlers is full. */
void *
calloc(size_t count, size_t size)
{
    if (should_pause) {
        should_pause = false;
        is_inside = 1;
        await(&may_leave, 1);
    }
    return libc_calloc(count, size);
}

static void
do_nothing(void)
{
}

static void *
register_from_shared_object(void *is_ready)
{
    void *address = dlsym(dlopen("libresolv.so.2", RTLD_NOW), "ns_get16");

    REQUIRE(address);
    /* The list grows by blocks of 32. Find the start of one, and fill it. */
    may_leave = should_pause = true;
    while (should_pause)
        atexit(do_nothing);
    for (int i = 1; i < 32; i++)
        atexit(do_nothing);
    is_inside = may_leave = 0;
    should_pause = true;
    *(atomic_llong *)is_ready = 1;
    REQUIRE(!papi_sde_register_counter(library, "v", PAPI_SDE_INSTANT, PAPI_SDE_int, address));
    return NULL;
}

static void
add_exit_handler(void)
{
    alarm(5);
    REQUIRE(atexit(do_nothing) == 0);
}

static void
fork_a_child(void)
{
    REQUIRE(in_child(add_exit_handler) == 0);
}

static void
fork_during_registration(void)
{
    atomic_llong is_ready = 0;
    pthread_t registrar = spawn(register_from_shared_object, &is_ready);
    struct waiter forker;

    await(&is_ready, 1);
    await(&is_inside, 1);
    REQUIRE(is_kept_waiting(&forker, fork_a_child));
    may_leave = 1;
    join(registrar);
    join(forker.thread);
}

/* The fork's wait is bounded, so a stall of the whole machine can spoil one attempt. */
TEST(a_fork_waits_for_a_registration_to_leave_the_exit_handlers)
{
    int status = -1;

    for (int attempt = 0; attempt < 3 && status != 0; attempt++)
        status = in_child(fork_during_registration);
    OK(status);
}
