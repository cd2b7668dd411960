/* How often libsde unwinds the stack to learn which function of libpapi has called it. */
#include <unwind.h>

#include "papi_sets.h"

enum {
    ROUNDS = 100,
};

static long long unwinds;

/* The linker's --wrap option sends libsde's calls of the unwinder to count_unwind(). */
_Unwind_Reason_Code real_unwind(_Unwind_Trace_Fn, void *) __asm__("__real__Unwind_Backtrace");
_Unwind_Reason_Code count_unwind(_Unwind_Trace_Fn, void *) __asm__("__wrap__Unwind_Backtrace");

_Unwind_Reason_Code
count_unwind(_Unwind_Trace_Fn visit, void *argument)
{
    unwinds++;
    return real_unwind(visit, argument);
}

/* The values show that each call is still told from the others. */
static void
make_each_call(int set, void *counter)
{
    OK(PAPI_start(set));
    bump(counter, 1);
    EQ(value_of(set), 1);
    bump(counter, 2);
    EQ(accum_of(set), 3);
    bump(counter, 4);
    EQ(value_of(set), 4);
    bump(counter, 8);
    OK(PAPI_reset(set));
    bump(counter, 16);
    EQ(stop(set), 16);
}

TEST(a_path_through_libpapi_is_unwound_only_once)
{
    void *counter = new_counter("c");
    int set = set_of("c");

    make_each_call(set, counter);
    ck_assert_int_gt(unwinds, 0);
    unwinds = 0;
    for (int round = 0; round < ROUNDS; round++)
        make_each_call(set, counter);
    EQ(unwinds, 0);
}
