/* Groups that share members. Each level has two groups, a and b, that both hold the two events of
 * the level below. So 2^29 paths lead from the top to each leaf, and whatever follows them one by
 * one runs into the time limit. */
#include "papi_sets.h"

enum {
    DEPTH = 30,
    PATHS = 1 << (DEPTH - 1),
    NAME_SIZE = 16,
};

static void *leaves[2];

static const char *
name_at(char name[NAME_SIZE], int level, int side)
{
    snprintf(name, NAME_SIZE, "%c%d", "ab"[side], level);
    return name;
}

static void
add(const char *member, int level, int side, uint32_t operation)
{
    char group[NAME_SIZE];

    OK(papi_sde_add_counter_to_group(library, member, name_at(group, level, side), operation));
}

static void
build(bool is_top_down, uint32_t operation)
{
    char member[NAME_SIZE];

    leaves[0] = new_counter("a0");
    leaves[1] = new_counter("b0");
    if (is_top_down) { /* a group must exist, and so have had a member, before it can join one */
        new_counter("scaffold");
        for (int i = 0; i < 2 * DEPTH; i++)
            add("scaffold", 1 + i / 2, i % 2, operation);
        OK(papi_sde_unregister_counter(library, "scaffold"));
    }
    for (int i = 0; i < DEPTH; i++) {
        int level = is_top_down ? DEPTH - i : 1 + i;

        for (int link = 0; link < 4; link++)
            add(name_at(member, level - 1, link % 2), level, link / 2, operation);
    }
}

static void
count(int left, int right)
{
    bump(leaves[0], left);
    bump(leaves[1], right);
}

TEST_EACH(each_operation_reads_through_a_diamond, 6)
{
    static const long long expected[] = {
        [PAPI_SDE_SUM] = 8LL * PATHS, [PAPI_SDE_MAX] = 5, [PAPI_SDE_MIN] = 3};

    build(_i / 3, _i % 3);
    count(100, 1);

    struct sde_reader *reader = reader_of("L::a30", 0);
    int set = started("a30");

    count(3, 5);
    EQ(integer_of(reader), expected[_i % 3]);
    EQ(stop(set), expected[_i % 3]);
    sde_reader_close(reader);
}

TEST_EACH(a_real_leaf_makes_a_diamond_real, 2)
{
    static double half = 0.5;

    build(_i, PAPI_SDE_SUM);

    const struct sde_event *top = sde_event_next(NULL, "L::a30");

    EQ(sde_event_type(top), SDE_TYPE_INTEGER);
    OK(papi_sde_register_counter(library, "real", PAPI_SDE_INSTANT, PAPI_SDE_double, &half));
    add("real", 1, 1, PAPI_SDE_SUM);
    EQ(sde_event_type(top), SDE_TYPE_REAL);
    EQ(total_of("L::a30"), PATHS / 4);
    OK(papi_sde_unregister_counter(library, "real"));
    EQ(sde_event_type(top), SDE_TYPE_INTEGER);
}

TEST_EACH(a_cycle_through_a_diamond_is_refused, 2)
{
    build(_i, PAPI_SDE_SUM);
    EQ(papi_sde_add_counter_to_group(library, "a30", "b1", PAPI_SDE_SUM), SDE_EINVAL);
}

TEST_EACH(a_diamond_can_be_armed, 2)
{
    atomic_llong crossings = 0;

    build(_i, PAPI_SDE_SUM);

    struct sde_watch *watch = watch_of("L::a30", PATHS, 0, &crossings);
    int set = armed("b30", 2 * PATHS, count_call);

    count(3, 4);
    await(&crossings, 7);
    await(&calls, 3);
    sde_watch_close(watch);
    EQ(stop(set), 7LL * PATHS);
    EQ(crossings, 7);
    EQ(calls, 3);
}

TEST_EACH(takes_of_a_diamond_add_up, 2)
{
    build(_i, PAPI_SDE_SUM);

    struct sde_reader *reader = reader_of("L::a30", 0);
    int set = started("a30");

    for (long long round = 1; round <= 3; round++) {
        struct sde_value value;

        count((int)round, 1);
        OK(sde_reader_take(reader, &value));
        EQ(value.integer, (round + 1) * PATHS);
        EQ(accum_of(set), (round + 1) * PATHS);
    }
    sde_reader_close(reader);
}

TEST_EACH(a_removed_diamond_keeps_its_value, 4)
{
    char name[NAME_SIZE];

    build(_i % 2, PAPI_SDE_SUM);

    struct sde_reader *reader = reader_of("L::a30", 0);

    count(1, 2);
    if (_i / 2)
        OK(papi_sde_shutdown(library));
    else
        for (int i = 2 * DEPTH + 1; i >= 0; i--)
            OK(papi_sde_unregister_counter(library, name_at(name, i / 2, i % 2)));
    count(10, 10);
    EQ(integer_of(reader), 3LL * PATHS);
    ck_assert_ptr_null(sde_event_next(NULL, "L::*"));
    sde_reader_close(reader);
}
