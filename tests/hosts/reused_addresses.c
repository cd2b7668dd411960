/* libsde knows a PAPI event set only by the address of its values, and is not told when the set
 * goes. These tests put a new set where an old one was. */
#include "malloc_wrapper.h"
#include "papi_sets.h"

enum {
    EVENTS = 4,
    OLD_OFFSET = 1024,
};

static const char *const names[EVENTS] = {"a", "b", "c", "d"};
static void *counters[EVENTS];

static void
create_counters(void)
{
    for (int i = 0; i < EVENTS; i++)
        counters[i] = new_counter(names[i]);
}

/* A set of all the counters, starting with the one at `first` and going round. */
static int
set_at(int offset, int first)
{
    int set = PAPI_NULL, component = PAPI_get_component_index("sde");

    OK(PAPI_create_eventset(&set));
    place_allocations_at(offset);
    REQUIRE(PAPI_assign_eventset_component(set, component) == PAPI_OK);
    REQUIRE(end_placing() > 40 * sizeof(long long)); /* which includes the values */
    for (int i = 0; i < EVENTS; i++)
        OK(PAPI_add_event(set, code_of(names[(first + i) % EVENTS])));
    return set;
}

/* Counts a different amount on each counter, and checks that the set gives `rounds` times that. */
static void
count_and_check(int (*get)(int, long long *), int set, int first, int rounds)
{
    long long values[EVENTS] = {0};

    for (int i = 0; i < EVENTS; i++)
        bump(counters[i], i + 1);
    OK(get(set, values));
    for (int i = 0; i < EVENTS; i++)
        EQ(values[i], rounds * ((first + i) % EVENTS + 1));
}

static void
use_and_destroy(int set, int first)
{
    OK(PAPI_start(set));
    count_and_check(PAPI_read, set, first, 1);
    count_and_check(PAPI_accum, set, first, 2);
    count_and_check(PAPI_read, set, first, 1);
    count_and_check(PAPI_stop, set, first, 2);
    OK(PAPI_cleanup_eventset(set));
    OK(PAPI_destroy_eventset(&set));
}

/* The values take 32 bytes, so the shifts give: just before, overlapping, on top and just after. */
TEST_EACH(a_set_near_a_destroyed_one_has_its_own_values, 2)
{
    if (_i)
        init_papi_threads();
    init_papi();
    create_counters();
    for (int shift = -48; shift <= 48; shift += 16) {
        for (int first = 0; first < EVENTS; first++) {
            use_and_destroy(set_at(OLD_OFFSET, 0), 0);
            use_and_destroy(set_at(OLD_OFFSET + shift, first), first);
        }
    }
}

/* PAPI_unregister_thread frees the thread's sets without stopping or disarming them. */
static void *
leave_with_a_running_set(void *is_armed)
{
    OK(PAPI_register_thread());

    int set = set_at(OLD_OFFSET, 0);

    if (is_armed)
        arm(set, "a", 7, count_call);
    OK(PAPI_start(set));
    count_and_check(PAPI_read, set, 0, 1);
    OK(PAPI_unregister_thread());
    return NULL;
}

static void *
take_the_address_over(void *unused)
{
    OK(PAPI_register_thread());

    int set = set_at(OLD_OFFSET, 0);
    long long earlier_calls = calls;

    arm(set, "a", 10, count_call);
    OK(PAPI_start(set));
    bump(counters[0], 9);
    EQ(calls, earlier_calls);
    bump_on_threads(counters[0], 21, 1);
    sde_overflow_drain();
    EQ(calls, earlier_calls + 3);
    EQ(stop(set), 30);
    arm(set, "a", 0, count_call);
    use_and_destroy(set, 0);
    return unused;
}

TEST_EACH(a_set_may_replace_one_that_was_running_when_its_thread_left, 4)
{
    init_papi_threads();
    create_counters();
    for (int round = 0; round < 3; round++) {
        join(spawn(leave_with_a_running_set, _i % 2 ? library : NULL));
        bump(counters[0], 100);
        if (_i / 2)
            join(spawn(take_the_address_over, NULL));
        else
            take_the_address_over(NULL);
    }
    EQ(calls, 9);
}
