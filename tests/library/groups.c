/* Groups, read through PAPI. */
#include "papi_sets.h"

static long long a, b;

static void
add(const char *member, const char *group, uint32_t operation)
{
    OK(papi_sde_add_counter_to_group(library, member, group, operation));
}

static void
group_of_two(int mode, uint32_t operation)
{
    export_variable("a", mode, &a);
    export_variable("b", mode, &b);
    add("a", "g", operation);
    add("b", "g", operation);
}

TEST_EACH(each_operation_on_either_sign, 6)
{
    static const long long expected[] = {12, 7, 5, -12, -5, -7};

    a = _i < 3 ? 5 : -5, b = _i < 3 ? 7 : -7;
    group_of_two(PAPI_SDE_INSTANT, _i % 3);
    add("a", "g", _i % 3);
    EQ(read_once("g"), expected[_i]);
}

TEST(delta_members_count_from_the_readers_start)
{
    a = 100, b = 200;
    group_of_two(PAPI_SDE_DELTA, PAPI_SDE_MAX);

    int set = started("g");

    a += 9, b += 2;
    EQ(accum_of(set), 9);
    b += 4;
    EQ(value_of(set), 4);
}

TEST(members_keep_their_own_mode_through_nesting)
{
    void *counter = new_counter("c");

    a = 5, b = 7;
    bump(counter, 100);
    group_of_two(PAPI_SDE_INSTANT, PAPI_SDE_MIN);
    add("g", "outer", PAPI_SDE_SUM);
    add("c", "outer", PAPI_SDE_SUM);

    int set = started("outer");

    bump(counter, 3);
    EQ(accum_of(set), 8);
    EQ(value_of(set), 5);
}

TEST(a_real_member_makes_the_group_real)
{
    static float half = 0.5F;

    a = 5, b = 7;
    group_of_two(PAPI_SDE_INSTANT, PAPI_SDE_MAX);
    OK(papi_sde_register_counter(library, "half", PAPI_SDE_INSTANT, PAPI_SDE_float, &half));
    add("half", "g", PAPI_SDE_MAX);
    ck_assert_double_eq(as_double(read_once("g")), 7);
}

TEST(members_may_come_after_the_reader)
{
    void *old = new_counter("old");

    bump(old, 50);

    int set = started("g");

    EQ(value_of(set), -1);
    bump(new_counter("new"), 2);
    add("new", "g", PAPI_SDE_SUM);
    add("old", "g", PAPI_SDE_SUM);
    bump(old, 1);
    EQ(accum_of(set), 3);
    EQ(accum_of(set), 0);
}

TEST(bad_members_and_operations_are_refused)
{
    group_of_two(PAPI_SDE_INSTANT, PAPI_SDE_SUM);
    add("g", "outer", PAPI_SDE_SUM);
    OK(papi_sde_create_recorder(library, "r", sizeof a, papi_sde_compare_long_long, NULL));
    OK(papi_sde_create_counting_set(library, "s", NULL));

    static const struct {
        const char *member, *group;
        uint32_t operation;
    } refused[] = {{"outer", "g", 0}, {"g", "g", 0}, {"a", "g", 1},     {"a", "b", 0},
                   {"r", "h", 0},     {"s", "h", 0}, {"r:MED", "h", 0}, {"missing", "h", 0},
                   {"a", "h", 3},     {"a", NULL, 0}};

    for (int i = 0; i < COUNT_OF(refused); i++)
        EQ(papi_sde_add_counter_to_group(library, refused[i].member, refused[i].group,
                                         refused[i].operation),
           SDE_EINVAL);
    ck_assert_ptr_null(papi_sde_get_counter_handle(library, "h"));
    add("r:CNT", "g", PAPI_SDE_SUM);
}

TEST(removing_a_member_or_the_group)
{
    a = 5, b = 7;
    group_of_two(PAPI_SDE_INSTANT, PAPI_SDE_SUM);

    int set = started("g");

    OK(papi_sde_unregister_counter(library, "b"));
    export_variable("b", PAPI_SDE_INSTANT, &b);
    EQ(value_of(set), 5);
    a = 6;
    OK(papi_sde_unregister_counter(library, "g"));
    a = 9;
    EQ(value_of(set), 6);
    add("b", "g", PAPI_SDE_MAX);
    EQ(stop(set), 7);
    EQ(read_once("a"), 9);
}

TEST(a_nested_group_keeps_its_value_over_a_shutdown)
{
    group_of_two(PAPI_SDE_DELTA, PAPI_SDE_MAX);
    add("g", "outer", PAPI_SDE_SUM);
    add("a", "outer", PAPI_SDE_SUM);
    a = b = 100;

    int set = started("outer");

    a += 2, b += 5;
    OK(papi_sde_shutdown(library));
    a = b = 0;
    EQ(accum_of(set), 7);
    EQ(stop(set), 0);
}

TEST(a_group_carries_on_over_restarts)
{
    int set = started("g");

    for (int life = 0; life < 3; life++) {
        papi_sde_init("L");
        bump(new_counter("c"), 10);
        add("c", "g", PAPI_SDE_SUM);
        OK(papi_sde_shutdown(library));
    }
    EQ(stop(set), 30);
}

static void *counters[300];
static atomic_llong done;

static void *
count_all(void *unused)
{
    for (int batch = 0; batch < BATCHES; batch++) {
        for (int round = 0; round < 2000 / BATCHES; round++)
            for (int i = 0; i < COUNT_OF(counters); i++)
                bump(counters[i], 1);
        await_take();
    }
    done = 1;
    return unused;
}

TEST(accum_of_a_large_group_with_shared_members_loses_nothing)
{
    for (int i = 0; i < COUNT_OF(counters); i++) {
        char name[16];

        snprintf(name, sizeof name, "c%d", i);
        counters[i] = new_counter(name);
        add(name, "left", PAPI_SDE_SUM);
        add(name, "right", PAPI_SDE_SUM);
    }
    add("left", "g", PAPI_SDE_SUM);
    add("right", "g", PAPI_SDE_SUM);

    int set = started("g");
    pthread_t writer = spawn(count_all, NULL);
    long long sum = 0;

    while (!done)
        sum += note_take(accum_of(set));
    join(writer);
    ck_assert_int_ge(fruitful_takes(), BATCHES);
    EQ(sum + accum_of(set), 2 * 300 * 2000);
}

TEST_EACH(a_nested_group_counts_from_joining, 2)
{
    void *nested = new_counter("nested");

    new_counter("direct");
    bump(nested, 1000);
    OK(papi_sde_add_counter_to_group(library, "nested", "inner", PAPI_SDE_SUM));
    OK(papi_sde_add_counter_to_group(library, "inner", "middle", PAPI_SDE_SUM));
    OK(papi_sde_add_counter_to_group(library, "direct", "outer", PAPI_SDE_SUM));

    struct sde_reader *reader = reader_of(_i ? "L::outer:THREAD" : "L::outer", 0);

    OK(papi_sde_add_counter_to_group(library, "middle", "outer", PAPI_SDE_SUM));
    bump(nested, 3);
    EQ(integer_of(reader), 3);
    sde_reader_close(reader);
}
