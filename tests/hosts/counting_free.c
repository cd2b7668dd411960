/* A host whose free counts. glibc calls it after a thread's last destructor has run. */
#include "harness.h"

void libc_free(void *block) __asm__("__libc_free");

static _Atomic(void *) frees;

void
free(void *block)
{
    papi_sde_inc_counter(frees, 1);
    libc_free(block);
}

static void *
leave_something_to_free(void *unused)
{
    REQUIRE(strerror(-1)); /* the text of an unknown error lasts until the thread's very end */
    return unused;
}

static long long
bytes_held_after(int threads)
{
    while (threads-- > 0)
        join(spawn(leave_something_to_free, NULL));
    return total_of("libsde::bytes_held");
}

TEST(threads_that_count_after_their_destructors_leave_no_memory_behind)
{
    frees = new_counter("frees");

    long long before = bytes_held_after(200), gain = bytes_held_after(2000) - before;

    ck_assert_int_ge(total_of("L::frees"), 2200);
    ck_assert_int_lt(gain, 20000); /* a record for each would be 2 MB */
}
