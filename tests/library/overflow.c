/* PAPI_overflow on created counters. */
#include <limits.h>

#include "papi_sets.h"

static void *counter, *other;

TEST_EACH(the_handler_runs_on_every_tth_event, 4)
{
    static const int thresholds[] = {1, 2, 10, 997};

    counter = new_counter("c");
    bump(counter, 1005);
    armed("c", thresholds[_i], count_call);
    for (int step = 1; step <= 3000; step++) {
        bump(counter, 1);
        REQUIRE(calls == step / thresholds[_i]);
    }
    EQ(calls, 3000 / thresholds[_i]);
}

TEST(a_big_step_makes_a_call_per_threshold)
{
    counter = new_counter("c");
    armed("c", 10, count_call);
    papi_sde_inc_counter(counter, 35);
    EQ(calls, 3);
    papi_sde_inc_counter(counter, 5);
    EQ(calls, 4);
}

TEST_EACH(one_step_makes_at_most_65536_calls, 2)
{
    counter = new_counter("c");

    int set = armed("c", 10, count_call);

    bump(counter, 7);
    papi_sde_inc_counter(counter, _i ? LLONG_MAX - 7 : 1000003);
    EQ(calls, 65536);
    stop(set);
    EQ(calls, 65536);
}

TEST(going_down_and_up_crosses_no_mark_twice)
{
    counter = new_counter("c");
    armed("c", 10, count_call);
    bump(counter, 12);
    papi_sde_inc_counter(counter, -25);
    bump(counter, 32);
    EQ(calls, 1);
    bump(counter, 1);
    EQ(calls, 2);
}

TEST(progress_carries_over_accum_reset_and_restart)
{
    counter = new_counter("c");

    int set = armed("c", 10, count_call);

    bump(counter, 3);
    accum_of(set);
    bump(counter, 3);
    OK(PAPI_reset(set));
    OK(papi_sde_reset_counter(counter));
    bump(counter, 3);
    stop(set);
    bump(counter, 55);
    bump_on_threads(counter, 55, 1);
    OK(PAPI_start(set));
    EQ(calls, 0);
    bump(counter, 1);
    EQ(calls, 1);
}

TEST(an_unarmed_set_of_the_same_event_makes_no_progress)
{
    counter = new_counter("c");

    int set = set_of("c");

    arm(set, "c", 10, count_call);

    int plain = started("c");

    bump(counter, 15);
    EQ(stop(plain), 15);
    OK(PAPI_start(set));
    bump(counter, 9);
    EQ(calls, 0);
}

TEST(disarming_stops_calls_and_arming_again_starts_afresh)
{
    counter = new_counter("c");

    int set = armed("c", 1000, count_call);

    bump(counter, 2999);
    stop(set);
    arm(set, "c", 0, count_call);
    OK(PAPI_start(set));
    bump(counter, 5000);
    stop(set);
    EQ(calls, 2);
    arm(set, "c", 7, count_call);
    OK(PAPI_start(set));
    bump(counter, 20);
    EQ(calls, 4);
}

static long long calls_by_index[2];

static void
map_vector(int set, void *address, long long vector, void *context)
{
    int index, one = 1, codes[2], two = 2;
    char name[PAPI_MAX_STR_LEN];

    OK(PAPI_get_overflow_event_index(set, vector, &index, &one));
    OK(PAPI_list_events(set, codes, &two));
    OK(PAPI_event_code_to_name(codes[index], name));
    ck_assert_str_eq(name, index ? "sde:::L::b" : "sde:::L::a");
    calls_by_index[index]++;
    count_call(set, address, vector, context);
}

static int
armed_pair(PAPI_overflow_handler_t handler)
{
    counter = new_counter("a");
    other = new_counter("b");

    int set = set_of("a");

    OK(PAPI_add_event(set, code_of("b")));
    arm(set, "a", 10, handler);
    arm(set, "b", 25, handler);
    OK(PAPI_start(set));
    return set;
}

TEST_EACH(the_vector_maps_to_an_index_and_a_name, 2)
{
    if (_i)
        init_papi_threads();
    armed_pair(map_vector);
    bump(counter, 103);
    bump(other, 103);
    EQ(calls_by_index[0], 10);
    EQ(calls_by_index[1], 4);
}

static void
read_and_increment(int set, void *address, long long vector, void *context)
{
    value_of(set);
    bump(counter, 1);
    count_call(set, address, vector, context);
}

TEST(a_handler_may_read_and_increment_its_own_counter)
{
    counter = new_counter("c");

    int set = armed("c", 10, read_and_increment);

    bump(counter, 91);
    EQ(stop(set), 101);
    EQ(calls, 10);
}

TEST(a_handler_that_crosses_again_each_time_does_not_recurse)
{
    counter = new_counter("c");
    armed("c", 1, read_and_increment);
    bump(counter, 1);
    EQ(calls, 65536);
}

static long long taken_in_handler[2];

static void
accumulate_in_handler(int set, void *address, long long vector, void *context)
{
    OK(PAPI_accum(set, taken_in_handler));
    count_call(set, address, vector, context);
}

TEST(an_accum_inside_a_handler_inside_an_accum_counts_once)
{
    int set = armed_pair(accumulate_in_handler);
    long long sums[2] = {0};

    bump(counter, 3);
    bump_on_threads(other, 60, 1);
    OK(PAPI_accum(set, sums));
    EQ(calls, 2);
    EQ(sums[0] + taken_in_handler[0], 3);
    EQ(sums[1] + taken_in_handler[1], 60);
}

TEST_EACH(calls_owed_by_workers_are_paid_at_the_next_chance, 5)
{
    counter = new_counter("c");

    int set = armed("c", 1000, count_call);

    bump_on_threads(counter, 33400, 3);
    EQ(calls, 0);
    if (_i == 0)
        bump(counter, 1);
    else if (_i == 1)
        EQ(sde_overflow_drain(), 100);
    else
        EQ((_i == 2 ? value_of : _i == 3 ? accum_of : stop)(set), 100200);
    EQ(calls, 100);
}

TEST(the_owner_crosses_on_the_very_event_after_workers)
{
    counter = new_counter("c");
    armed("c", 1000, count_call);
    bump(counter, 100);
    bump_on_threads(counter, 200, 4);
    bump(counter, 99);
    EQ(calls, 0);
    bump(counter, 1);
    EQ(calls, 1);
}

TEST(under_libpapis_lock_calls_wait_for_a_drain_or_a_restart)
{
    init_papi_threads();

    int set = armed_pair(map_vector);

    bump_on_threads(counter, 50, 1);
    EQ(value_of(set), 50);
    EQ(calls, 0);
    EQ(sde_overflow_drain(), 5);
    bump_on_threads(counter, 20, 1);
    stop(set);
    EQ(sde_overflow_drain(), 0);
    OK(PAPI_start(set));
    EQ(sde_overflow_drain(), 2);
    EQ(calls, 7);
}

static atomic_llong should_end;

static void *
count_until_told(void *unused)
{
    while (!should_end)
        bump(counter, 100);
    return unused;
}

TEST(calls_match_the_total_though_workers_run_through_start_and_stop)
{
    counter = new_counter("c");

    pthread_t first = spawn(count_until_told, NULL), second = spawn(count_until_told, NULL);
    int set = set_of("c");
    long long total = 0;

    arm(set, "c", 4999, count_call);
    for (int round = 0, rounds_with_workers = 0; round < 200 || rounds_with_workers < 20; round++) {
        REQUIRE(PAPI_start(set) == PAPI_OK);
        bump(counter, 3000);

        long long value = stop(set);

        rounds_with_workers += value > 3000;
        total += value;
        REQUIRE(calls == total / 4999);
    }
    should_end = 1;
    join(first);
    join(second);
    ck_assert_int_ge(calls, 120);
}

static _Thread_local long long own_calls;

static void
count_own_call(int set, void *address, long long vector, void *context)
{
    own_calls++;
    count_call(set, address, vector, context);
}

static void *
arm_and_count(void *unused)
{
    int set = armed("c", 100, count_own_call);

    for (int step = 1; step <= 20050; step++) {
        bump(counter, 1);
        REQUIRE(own_calls == step / 100);
    }
    stop(set);
    return unused;
}

TEST(an_armed_thread_is_charged_its_own_and_the_earliest_gets_the_rest)
{
    init_papi_threads();
    counter = new_counter("c");
    armed("c", 10, count_own_call);

    pthread_t first = spawn(arm_and_count, NULL), second = spawn(arm_and_count, NULL);

    bump_on_threads(counter, 55, 2);
    join(first);
    join(second);
    sde_overflow_drain();
    EQ(own_calls, 11);
    EQ(calls, 411);
}

TEST_EACH(a_signal_delivers_owed_calls_unasked, 2)
{
    setenv("SDE_OVERFLOW_SIGNAL", "1", 1);
    if (_i)
        init_papi_threads();
    counter = new_counter("c");

    int set = armed("c", 1000, count_own_call);

    bump_on_threads(counter, 10500, 2);
    await(&calls, 21);
    stop(set);
    EQ(own_calls, 21);
}

TEST(arming_before_the_counter_exists_needs_no_thread)
{
    int threads = count_threads();

    armed("late", 10, count_call);
    bump(new_counter("late"), 55);
    EQ(calls, 5);
    EQ(count_threads(), threads);
}

static void
cross_in_child(void)
{
    bump(counter, 3);
    REQUIRE(calls == 1);
    bump_on_threads(counter, 20, 1);
    REQUIRE(sde_overflow_drain() == 2);
}

TEST(a_forked_child_keeps_its_threshold)
{
    counter = new_counter("c");
    armed("c", 10, count_call);
    bump(counter, 7);
    OK(in_child(cross_in_child));
    EQ(calls, 0);
}

TEST(forcing_software_overflow_does_not_disturb_counting)
{
    counter = new_counter("c");

    int set = set_of("c");

    OK(PAPI_overflow(set, code_of("c"), 1000, PAPI_OVERFLOW_FORCE_SW, count_call));
    OK(PAPI_start(set));
    bump(counter, 20000000);
    EQ(stop(set), 20000000);
}
