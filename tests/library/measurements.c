/* Measurements, and readers that keep the removed members of a group. */
#include "harness.h"

static void
count_in(const char *group, const char *name, long long amount)
{
    papi_sde_inc_counter(new_counter(name), amount);
    OK(papi_sde_add_counter_to_group(library, name, group, PAPI_SDE_SUM));
}

static void
live_and_go(const char *group, const char *name, long long amount)
{
    count_in(group, name, amount);
    OK(papi_sde_unregister_counter(library, name));
}

static struct sde_reader *
open_reader(const char *name, unsigned flags)
{
    struct sde_reader *reader;

    OK(sde_reader_open(&reader, &name, 1, SDE_WAIT | flags));
    return reader;
}

static long long
value_of(struct sde_reader *reader)
{
    struct sde_value value;

    OK(sde_reader_read(reader, &value));
    return value.integer;
}

TEST(only_readers_that_ask_keep_removed_members)
{
    static long long variable, level = 1000;

    live_and_go("all", "before", 5000);
    count_in("all", "a", 700);

    struct sde_reader *keeping = open_reader("L::all", SDE_KEEP_REMOVED),
                      *plain = open_reader("L::all", 0);

    live_and_go("all", "a", 90);
    export_variable("variable", PAPI_SDE_DELTA, &variable);
    export_variable("level", PAPI_SDE_INSTANT, &level);
    OK(papi_sde_add_counter_to_group(library, "variable", "all", PAPI_SDE_SUM));
    OK(papi_sde_add_counter_to_group(library, "level", "all", PAPI_SDE_SUM));
    variable += 30;
    OK(papi_sde_unregister_counter(library, "variable"));
    OK(papi_sde_unregister_counter(library, "level"));
    variable += 1;
    bump(new_counter("a"), 4);
    EQ(value_of(keeping), 120);
    EQ(value_of(plain), 0);
    sde_reader_close(plain);
    sde_reader_close(keeping);
}

/* The name is new, or was in this group before, or was in another. */
TEST_EACH(a_member_that_comes_back_is_counted_once_in_each_life, 3)
{
    if (_i)
        live_and_go(_i == 1 ? "all" : "other", "a", 1000);

    struct sde_reader *reader = open_reader("L::all", SDE_KEEP_REMOVED);
    struct sde_value taken;

    for (int round = 0; round < 2; round++) {
        for (int life = 0; life < 3; life++)
            live_and_go("all", "a", 10);
        OK(sde_reader_take(reader, &taken));
        EQ(taken.integer, 30);
        EQ(value_of(reader), 0);
    }
    sde_reader_close(reader);
}

TEST(nested_groups_and_restarts)
{
    struct sde_reader *reader = open_reader("L::all", SDE_KEEP_REMOVED);

    count_in("inner", "a", 1);
    OK(papi_sde_add_counter_to_group(library, "inner", "all", PAPI_SDE_SUM));
    live_and_go("inner", "b", 20);
    OK(papi_sde_unregister_counter(library, "inner"));
    bump(new_counter("a"), 9);
    count_in("all", "c", 300);
    OK(papi_sde_shutdown(library));
    EQ(value_of(reader), 321);
    library = papi_sde_init("L");
    count_in("all", "d", 4000);
    OK(papi_sde_add_counter_to_group(library, "all", "inner", PAPI_SDE_SUM));
    EQ(value_of(reader), 4321);
    sde_reader_close(reader);
}

TEST_EACH(a_member_that_comes_back_to_one_of_two_groups, 2)
{
    struct sde_reader *reader = open_reader("L::all", SDE_KEEP_REMOVED);
    struct sde_value taken;

    count_in("left", "a", 0);
    count_in("right", "a", 0);
    OK(papi_sde_add_counter_to_group(library, "left", "all", PAPI_SDE_SUM));
    OK(papi_sde_add_counter_to_group(library, "right", "all", PAPI_SDE_SUM));
    live_and_go("left", "a", 10);
    count_in(_i ? "left" : "right", "a", 100);
    OK(sde_reader_take(reader, &taken));
    EQ(taken.integer, 120);
    EQ(value_of(reader), 0);
    sde_reader_close(reader);
}

TEST_EACH(a_member_that_is_older_than_the_take_and_joins_after_it, 2)
{
    struct sde_reader *reader = open_reader("L::all", SDE_KEEP_REMOVED);
    void *counter = new_counter("a");
    struct sde_value taken;

    papi_sde_inc_counter(counter, 4000); /* not in the group yet */
    sde_reader_take(reader, &taken);
    OK(papi_sde_add_counter_to_group(library, "a", "all", PAPI_SDE_SUM));
    papi_sde_inc_counter(counter, 1);
    OK(papi_sde_unregister_counter(library, "a"));
    live_and_go("all", "a", 20);
    (_i ? live_and_go : count_in)("all", "a", 300);
    EQ(value_of(reader), 321);
    sde_reader_close(reader);
}

/* The inner group is new or not, and was being read when its member joined. */
TEST_EACH(a_joining_before_the_take_is_not_measured_from, 2)
{
    struct sde_reader *earlier = open_reader("L::inner", 0);
    void *counter = new_counter("a");

    count_in("all", "b", 0);
    if (_i)
        count_in("inner", "c", 0);
    OK(papi_sde_add_counter_to_group(library, "a", "inner", PAPI_SDE_SUM));
    sde_reader_close(earlier);
    papi_sde_inc_counter(counter, 1000);

    struct sde_reader *reader = open_reader("L::all", SDE_KEEP_REMOVED);

    OK(papi_sde_add_counter_to_group(library, "inner", "all", PAPI_SDE_SUM));
    papi_sde_inc_counter(counter, 5);
    EQ(value_of(reader), 5);
    sde_reader_close(reader);
}

/* It is reset, or comes back as another kind. */
TEST_EACH(a_member_that_starts_afresh_is_not_measured_from_its_first_life, 2)
{
    static long long variable;

    live_and_go("other", "a", 5000);

    struct sde_reader *reader = open_reader("L::all", SDE_KEEP_REMOVED);

    count_in("all", "a", 300);
    if (_i) {
        OK(papi_sde_unregister_counter(library, "a"));
        export_variable("a", PAPI_SDE_DELTA, &variable);
        OK(papi_sde_add_counter_to_group(library, "a", "all", PAPI_SDE_SUM));
        variable += 7;
    } else {
        OK(papi_sde_reset_counter(new_counter("a")));
        bump(new_counter("a"), 7);
    }
    EQ(value_of(reader), 7);
    sde_reader_close(reader);
}

enum {
    LIVES = 20000,
};

static void *
live_many_lives(void *is_done)
{
    for (int life = 0; life < LIVES; life++) {
        void *counter;

        papi_sde_create_counter(library, "a", PAPI_SDE_DELTA, &counter);
        papi_sde_add_counter_to_group(library, "a", "all", PAPI_SDE_SUM);
        papi_sde_inc_counter(counter, 1);
        papi_sde_unregister_counter(library, "a");
    }
    *(atomic_bool *)is_done = true;
    return NULL;
}

TEST(takes_lose_nothing_of_a_member_that_keeps_coming_back)
{
    struct sde_reader *reader = open_reader("L::all", SDE_KEEP_REMOVED);
    atomic_bool is_done = false;
    pthread_t thread = spawn(live_many_lives, &is_done);
    long long sum = 0;

    for (struct sde_value taken; !atomic_load(&is_done); sum += taken.integer)
        sde_reader_take(reader, &taken);
    join(thread);
    EQ(sum + value_of(reader), LIVES);
    sde_reader_close(reader);
}

TEST(a_maximum_keeps_nothing)
{
    struct sde_reader *reader = open_reader("L::most", SDE_KEEP_REMOVED);

    bump(new_counter("a"), 9);
    OK(papi_sde_add_counter_to_group(library, "a", "most", PAPI_SDE_MAX));
    OK(papi_sde_unregister_counter(library, "a"));
    EQ(value_of(reader), 0);
    sde_reader_close(reader);
}

struct changes {
    char text[256];
    long long events, sum;
};

static struct changes
changes_of(struct sde_measurement *measurement)
{
    static struct sde_change all[1000];
    struct changes changes = {0};
    size_t count;

    OK(sde_measurement_read(measurement, NULL, 0, &count));
    changes.events = (long long)count;
    OK(sde_measurement_read(measurement, all, COUNT_OF(all), &count));
    for (size_t i = 0; i < count; i++) {
        size_t length = strlen(changes.text);

        snprintf(changes.text + length, sizeof changes.text - length,
                 all[i].value.type ? " %s=%lld" : " %s", sde_event_name(all[i].event),
                 (long long)all[i].value.integer);
        changes.sum += all[i].value.integer;
    }
    return changes;
}

TEST_EACH(a_new_group_leaves_out_what_its_members_had_counted, 2)
{
    struct sde_measurement *measurement;

    count_in(_i ? "inner" : "other", "a", 1000);
    OK(sde_measurement_open(&measurement, _i ? "L::*" : "L::all"));
    OK(papi_sde_add_counter_to_group(library, _i ? "inner" : "a", "all", PAPI_SDE_SUM));
    bump(new_counter("a"), 5);
    ck_assert_str_eq(changes_of(measurement).text,
                     _i ? " L::all=5 L::inner=5 L::a=5" : " L::all=5");
    sde_measurement_close(measurement);
}

static long long
read_number(void *number)
{
    return *(long long *)number;
}

TEST_EACH(a_removed_callback_has_no_change, 2)
{
    static long long number = 10;
    struct sde_measurement *measurement;

    OK(papi_sde_register_counter_cb(library, "c", PAPI_SDE_DELTA, PAPI_SDE_long_long, read_number,
                                    &number));
    OK(papi_sde_add_counter_to_group(library, "c", "all", PAPI_SDE_SUM));
    OK(sde_measurement_open(&measurement, "L::*"));
    number += 500;
    ck_assert_str_eq(changes_of(measurement).text, " L::all=500 L::c=500");
    OK(papi_sde_unregister_counter(library, "c"));
    if (_i)
        OK(papi_sde_register_counter_cb(library, "c", PAPI_SDE_DELTA, PAPI_SDE_long_long,
                                        read_number, &number));
    ck_assert_str_eq(changes_of(measurement).text, " L::all L::c");
    sde_measurement_close(measurement);
}

TEST(a_measurement_follows_events_that_come_and_go)
{
    static long long level = 7, brief;
    struct sde_measurement *measurement;
    struct sde_histogram *histogram;

    live_and_go("gone", "back", 500);
    OK(papi_sde_unregister_counter(library, "gone"));
    export_variable("level", PAPI_SDE_INSTANT, &level);
    OK(sde_measurement_open(&measurement, "sde:::L::*"));
    level = 4;
    bump(new_counter("back"), 2);
    export_variable("brief", PAPI_SDE_DELTA, &brief);
    brief = 6;
    OK(papi_sde_unregister_counter(library, "brief"));
    brief = 99;
    OK(sde_histogram_create(library, "h", &histogram));
    OK(sde_histogram_record(histogram, 50));
    papi_sde_create_counter(papi_sde_init("Other"), "n", PAPI_SDE_DELTA, NULL);
    ck_assert_str_eq(changes_of(measurement).text,
                     " L::h:SUM=50 L::h:CNT=1 L::brief=6 L::level=-3 L::back=2");
    sde_measurement_close(measurement);
    OK(sde_measurement_open(&measurement, "L::b*"));
    ck_assert_str_eq(changes_of(measurement).text, " L::back=0");
    EQ(sde_measurement_read(measurement, NULL, 0, NULL), SDE_EINVAL);
    sde_measurement_close(measurement);
    sde_measurement_close(NULL);
    EQ(sde_measurement_open(NULL, NULL), SDE_EINVAL);
}

enum {
    THREADS = 3,
    NAMES = 200,
};

static void *
come_and_go(void *thread)
{
    struct sde_measurement *own;
    char name[32];

    for (int i = 0; i < NAMES; i++) {
        long long variable = 0;

        REQUIRE(sde_measurement_open(&own, "L::nothing") == SDE_OK);
        snprintf(name, sizeof name, "v%d.%d", (int)(intptr_t)thread, i);
        papi_sde_register_counter(library, name, PAPI_SDE_DELTA, PAPI_SDE_long_long, &variable);
        variable = 2;
        papi_sde_unregister_counter(library, name);
        sde_measurement_close(own);
    }
    return NULL;
}

TEST(a_measurement_misses_no_threads_events)
{
    struct sde_measurement *measurement;
    pthread_t threads[THREADS];

    OK(sde_measurement_open(&measurement, "L::*"));
    for (intptr_t i = 0; i < THREADS; i++)
        threads[i] = spawn(come_and_go, (void *)i);
    for (int i = 0; i < THREADS; i++)
        join(threads[i]);
    EQ(changes_of(measurement).events, THREADS * NAMES);
    EQ(changes_of(measurement).sum, 2 * THREADS * NAMES);
    sde_measurement_close(measurement);
}
