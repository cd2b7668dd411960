/* Created counters, variables and callbacks, read through PAPI. */
#include <errno.h>
#include <limits.h>

#include "papi_sets.h"

static void *counter;
static atomic_llong done;

TEST(delta_counts_from_start_and_instant_is_the_value)
{
    void *level;

    counter = new_counter("c");
    OK(papi_sde_create_counter(library, "level", PAPI_SDE_INSTANT, &level));
    bump(counter, 3);
    bump(level, 3);

    int set = set_of("c");
    long long values[2];

    OK(PAPI_add_event(set, code_of("level")));
    OK(PAPI_start(set));
    bump(counter, 5);
    papi_sde_inc_counter(level, -7);
    OK(PAPI_stop(set, values));
    EQ(values[0], 5);
    EQ(values[1], -4);
}

static struct {
    long long as_long_long;
    int as_int;
    double as_double;
    float as_float;
} variables;

static void *const addresses[] = {&variables.as_long_long, &variables.as_int, &variables.as_double,
                                  &variables.as_float};

static void
set_variables(int value)
{
    variables.as_long_long = variables.as_int = value;
    variables.as_double = variables.as_float = (float)value;
}

static double
typed_value(int set, int type)
{
    return type >= PAPI_SDE_double ? as_double(value_of(set)) : (double)value_of(set);
}

static long long
return_bits(void *address)
{
    long long bits = 0;

    memcpy(&bits, address, address == addresses[1] || address == addresses[3] ? 4 : 8);
    return bits;
}

TEST_EACH(every_type_and_mode_of_variable_and_callback, 16)
{
    int type = _i % 4, mode = _i & 4 ? PAPI_SDE_INSTANT : PAPI_SDE_DELTA;

    OK(_i & 8 ? papi_sde_register_counter_cb(library, "v", mode, type, return_bits, addresses[type])
              : papi_sde_register_counter(library, "v", mode, type, addresses[type]));
    set_variables(10);

    int set = started("v");

    set_variables(-5);
    ck_assert_double_eq(typed_value(set, type), mode == PAPI_SDE_INSTANT ? -5 : -15);
}

TEST_EACH(write_sets_a_read_write_variable, 4)
{
    long long nine = 9;

    if (_i >= PAPI_SDE_double)
        memcpy(&nine, &(double){9}, sizeof nine);
    OK(papi_sde_register_counter(library, "v", PAPI_SDE_RW | PAPI_SDE_INSTANT, _i, addresses[_i]));

    int set = started("v");

    OK(write_to(set, nine));
    ck_assert_double_eq(typed_value(set, _i), 9);
}

TEST(write_sets_a_read_write_counter_and_refuses_a_read_only_one)
{
    OK(papi_sde_create_counter(library, "rw", PAPI_SDE_RW | PAPI_SDE_INSTANT, &counter));
    bump(counter, 4);

    int set = started("rw");

    OK(write_to(set, 100));
    bump(counter, 1);
    EQ(stop(set), 101);
    export_variable("ro", PAPI_SDE_INSTANT, &variables.as_long_long);
    ck_assert_int_lt(write_to(started("ro"), 9), 0);
    EQ(variables.as_long_long, 0);
}

TEST(an_int_that_wraps_still_gives_its_change)
{
    variables.as_int = INT_MAX - 1;
    OK(papi_sde_register_counter(library, "v", PAPI_SDE_DELTA, PAPI_SDE_int, &variables.as_int));

    int set = started("v");

    variables.as_int = INT_MIN + 1;
    EQ(value_of(set), 3);
}

TEST(counts_outlast_their_threads)
{
    counter = new_counter("c");

    int set = started("c");

    for (int round = 0; round < 50; round++)
        bump_on_threads(counter, 1000, 4);
    EQ(value_of(set), 200000);
}

static void *
count_and_finish(void *unused)
{
    for (int batch = 0; batch < BATCHES; batch++) {
        bump(counter, 3000000 / BATCHES);
        await_take();
    }
    done++;
    return unused;
}

TEST_EACH(accum_loses_nothing_beside_writers, 2)
{
    if (_i)
        init_papi_threads();
    counter = new_counter("c");

    int set = started("c");
    long long sum = 0;
    pthread_t first = spawn(count_and_finish, NULL), second = spawn(count_and_finish, NULL);

    while (done < 2)
        sum += note_take(accum_of(set));
    join(first);
    join(second);
    ck_assert_int_ge(fruitful_takes(), BATCHES);
    EQ(sum + accum_of(set), 6000000);
}

TEST(reset_discards_what_came_after_a_read)
{
    counter = new_counter("c");

    int set = started("c");

    for (int round = 0; round < 3; round++) { /* the first round learns libpapi's call paths */
        bump(counter, 2);
        EQ(accum_of(set), 2);
        EQ(value_of(set), 0);
        bump_on_threads(counter, 10, 1);
        OK(PAPI_reset(set));
        EQ(value_of(set), 0);
    }
}

static void *
measure_seven(void *unused)
{
    int set = started("c");

    bump(counter, 7);
    EQ(accum_of(set), 7);
    OK(PAPI_reset(set));
    EQ(stop(set), 0);
    return unused;
}

TEST(each_set_keeps_its_own_zero)
{
    init_papi_threads();
    counter = new_counter("c");

    int set = started("c");

    bump(counter, 100);
    join(spawn(measure_seven, NULL));
    join(spawn(measure_seven, NULL));
    EQ(value_of(set), 114);
}

static void *
accumulate_other_set(void *other)
{
    EQ(value_of(*(int *)other), 5);

    int own = started("c");

    bump(counter, 2);
    EQ(accum_of(*(int *)other), 7);
    EQ(stop(own), 2);
    return NULL;
}

TEST(another_thread_may_read_and_accumulate_a_set)
{
    init_papi_threads();
    counter = new_counter("c");
    bump(counter, 50);

    int set = started("c");

    bump(counter, 5);
    join(spawn(accumulate_other_set, &set));
    bump(counter, 1);
    EQ(value_of(set), 1);
}

TEST(library_reset_moves_the_value_and_every_zero)
{
    counter = new_counter("c");
    bump(counter, 100);

    int set = started("c");

    bump(counter, 20);
    OK(papi_sde_reset_counter(counter));
    bump(counter, 3);
    EQ(accum_of(set), 3);
    bump(counter, 4);
    EQ(value_of(set), 4);
}

TEST(a_placeholder_reads_minus_one_until_it_is_registered)
{
    int set = started("late");

    EQ(value_of(set), -1);
    bump(new_counter("late"), 4);
    EQ(value_of(set), 4);
    ck_assert_int_lt(PAPI_event_name_to_code("sde:::no_library", &(int){0}), 0);
}

TEST(a_disabled_library_counts_nothing)
{
    void *other;

    counter = new_counter("c");

    int set = started("c");

    bump(counter, 1);
    OK(papi_sde_disable(library));
    bump(counter, 10);
    OK(papi_sde_enable(library));
    bump(counter, 2);
    OK(papi_sde_disable(NULL));
    bump(counter, 20);
    OK(papi_sde_create_counter(papi_sde_init("M"), "c", PAPI_SDE_INSTANT, &other));
    bump(other, 30);
    OK(papi_sde_enable(NULL));
    bump(other, 5);
    EQ(stop(set), 3);
    EQ(read_once("@M::c"), 5);
}

TEST(descriptions_reach_papi)
{
    PAPI_event_info_t info;

    new_counter("c");
    OK(PAPI_get_event_info(code_of("c"), &info));
    ck_assert_str_eq(info.long_descr, "L::c");
    OK(papi_sde_describe_counter(library, "c", "Cache misses."));
    OK(PAPI_get_event_info(code_of("c"), &info));
    ck_assert_str_eq(info.long_descr, "Cache misses.");
}

TEST(bad_arguments_change_nothing)
{
    void *untouched = &counter;

    ck_assert_ptr_null(papi_sde_init(NULL));
    EQ(papi_sde_create_counter(library, NULL, PAPI_SDE_DELTA, &untouched), SDE_EINVAL);
    EQ(papi_sde_create_counter(library, "c", 0x2, &untouched), SDE_EINVAL);
    EQ(papi_sde_register_counter(library, "c", PAPI_SDE_DELTA, 4, &variables), SDE_EINVAL);
    EQ(papi_sde_register_counter_cb(library, "c", -1, PAPI_SDE_int, return_bits, NULL), SDE_EINVAL);
    EQ(papi_sde_unregister_counter(library, NULL), SDE_EINVAL);
    EQ(papi_sde_describe_counter(library, "c", "text"), SDE_EINVAL);
    ck_assert_ptr_eq(untouched, &counter);
    ck_assert_ptr_null(papi_sde_get_counter_handle(library, "c"));

    export_variable("v", PAPI_SDE_DELTA, &variables.as_long_long);
    EQ(papi_sde_describe_counter(library, "v", NULL), SDE_EINVAL);
    EQ(papi_sde_inc_counter(papi_sde_get_counter_handle(library, "v"), 1), SDE_EINVAL);
    EQ(papi_sde_reset_counter(papi_sde_get_counter_handle(library, "v")), SDE_EINVAL);
}

TEST(null_handles_are_no_ops)
{
    counter = &counter;
    OK(papi_sde_create_counter(NULL, "c", PAPI_SDE_DELTA, &counter));
    ck_assert_ptr_null(counter);
    OK(papi_sde_inc_counter(NULL, 1));
    OK(papi_sde_reset_counter(NULL));
    OK(papi_sde_register_counter(NULL, "v", PAPI_SDE_DELTA, PAPI_SDE_int, &variables));
    OK(papi_sde_describe_counter(NULL, "v", "text"));
    OK(papi_sde_unregister_counter(NULL, "v"));
    OK(papi_sde_shutdown(NULL));
}

TEST(errors_are_silent_unless_verbose)
{
    capture_stderr();
    papi_sde_create_counter(library, "quiet", 0x2, NULL);
    _sde_be_verbose = 1;
    papi_sde_create_counter(library, "loud", 0x2, NULL);
    ck_assert_str_eq(captured_stderr(), "libsde: papi_sde_create_counter(loud): unknown mode\n");
}

static int parents_set;

static void
count_in_child(void)
{
    long long inherited = value_of(parents_set);

    REQUIRE(inherited >= 3000000);
    bump(counter, 5);
    if (CHILD_MAY_START_THREADS)
        bump_on_threads(counter, 10, 2);
    else
        bump(counter, 20);
    bump(new_counter("in_child"), 1);
    REQUIRE(value_of(parents_set) == inherited + 25);
}

static atomic_llong registrations;

static void *
register_and_count(void *unused)
{
    bump(counter, 3000000);
    for (; !done; registrations++)
        bump(new_counter("c"), 10);
    return unused;
}

TEST(a_forked_child_keeps_the_counts_and_can_go_on)
{
    counter = new_counter("c");
    parents_set = started("c");

    pthread_t writer = spawn(register_and_count, NULL);

    for (int i = 0; i < 20; i++) {
        await(&registrations, registrations + 1); /* so each fork finds the writer somewhere new */
        OK(in_child(count_in_child));
    }
    done = 1;
    join(writer);
}

TEST(an_increment_leaves_errno_alone)
{
    counter = new_counter("c");
    errno = EDOM;
    papi_sde_inc_counter(counter, 1);

    int after = errno;

    EQ(after, EDOM);
}
