/* The suffixes :THREAD and :PROCESS in readers and watches. */
#include "harness.h"

static void *counter;
static struct sde_reader *reader;
static atomic_llong variable = 9;

/* The counter "c", alone in the group "g", which is alone in "outer". */
static const char *const thread_names[] = {"L::c:THREAD", "L::g:THREAD", "L::outer:THREAD"};

static void
create_events(void)
{
    counter = new_counter("c");
    OK(papi_sde_add_counter_to_group(library, "c", "g", PAPI_SDE_SUM));
    OK(papi_sde_add_counter_to_group(library, "g", "outer", PAPI_SDE_SUM));
}

static void
count(int here, int elsewhere)
{
    bump(counter, here);
    bump_on_threads(counter, elsewhere, 1);
}

static void *
count_and_read(void *value)
{
    bump(counter, 1000);
    *(long long *)value = integer_of(reader);
    return NULL;
}

TEST_EACH(a_reader_sees_only_the_thread_that_opened_it, 3)
{
    struct sde_value taken;
    long long read_elsewhere;

    create_events();
    count(2, 100);
    reader = reader_of(thread_names[_i], 0);
    count(3, 100);
    EQ(integer_of(reader), 3);
    join(spawn(count_and_read, &read_elsewhere));
    EQ(read_elsewhere, 3);
    OK(sde_reader_take(reader, &taken));
    EQ(taken.integer, 3);
    count(4, 100);
    EQ(integer_of(reader), 4);
    OK(sde_reader_reset(reader));
    EQ(integer_of(reader), 0);
    EQ(total_of(thread_names[_i]), 9);
    sde_reader_close(reader);
}

TEST_EACH(a_group_combines_the_threads_own_values, 3)
{
    static const long long expected[] = {
        [PAPI_SDE_SUM] = 7, [PAPI_SDE_MAX] = 5, [PAPI_SDE_MIN] = 2};
    void *second = new_counter("d");

    counter = new_counter("c");
    OK(papi_sde_add_counter_to_group(library, "c", "g", _i));
    OK(papi_sde_add_counter_to_group(library, "d", "g", _i));
    reader = reader_of("L::g:THREAD", 0);
    count(2, 100);
    bump(second, 5);
    EQ(integer_of(reader), expected[_i]);
    sde_reader_close(reader);
}

static void *
open_and_count_five(void *name)
{
    reader = reader_of(name, SDE_FROM_BEGINNING);
    EQ(integer_of(reader), 0);
    bump(counter, 5);
    return NULL;
}

/* A later thread takes over the storage of one that has exited. */
TEST_EACH(the_value_has_no_earlier_or_later_threads_increments, 3)
{
    create_events();
    bump_on_threads(counter, 100, 2);
    join(spawn(open_and_count_five, (void *)thread_names[_i]));
    for (int i = 0; i < 3; i++) {
        EQ(integer_of(reader), 5);
        count(1, 100);
    }
    EQ(total_of("L::c"), 508);
    sde_reader_close(reader);
}

static pthread_key_t key;

/* The second round of destructors comes after libsde's own, whatever the order of the keys. */
static void
count_in_destructor(void *round)
{
    bump(counter, 10);
    if (round == &key)
        pthread_setspecific(key, &counter);
}

static void *
count_until_the_very_end(void *name)
{
    pthread_setspecific(key, &key);
    return open_and_count_five(name);
}

TEST_EACH(the_value_includes_the_threads_key_destructors, 3)
{
    create_events();
    bump(counter, 1);
    OK(pthread_key_create(&key, count_in_destructor));
    join(spawn(count_until_the_very_end, (void *)thread_names[_i]));
    count(1, 100);
    EQ(integer_of(reader), 25);
    sde_reader_close(reader);
}

TEST_EACH(the_value_follows_a_reset_of_the_counter, 3)
{
    create_events();
    count(2, 100);

    struct sde_reader *own = reader_of(thread_names[_i], 0);

    join(spawn(open_and_count_five, (void *)thread_names[_i]));
    count(3, 100);
    OK(papi_sde_reset_counter(counter));
    EQ(integer_of(own), 0);
    count(4, 100);
    EQ(integer_of(own), 4);
    EQ(integer_of(reader), 0); /* whose thread had exited */
    sde_reader_close(own);
    sde_reader_close(reader);
}

TEST_EACH(the_value_stays_when_the_event_is_removed, 6)
{
    static const char *const names[] = {"c", "g", "outer"};

    create_events();
    count(2, 100);
    reader = reader_of(thread_names[_i % 3], 0);
    count(3, 100);
    OK(_i / 3 ? papi_sde_shutdown(library) : papi_sde_unregister_counter(library, names[_i % 3]));
    count(4, 100);
    EQ(integer_of(reader), 3);
    sde_reader_close(reader);
}

TEST(a_scope_and_a_view_combine_in_either_order)
{
    create_events();
    count(2, 5);
    EQ(total_of("L::c:THREAD:MILLI"), 2000);
    EQ(total_of("L::c:MILLI:THREAD"), 2000);
    EQ(total_of("L::g:INT:THREAD"), 2);
    EQ(total_of("L::c:PROCESS:MILLI"), 7000);
    EQ(total_of("L::g:MILLI:PROCESS"), 7000);
}

TEST(a_registered_name_wins_over_a_suffix)
{
    create_events();
    count(2, 0);
    export_variable("c:THREAD", PAPI_SDE_INSTANT, (long long *)&variable);
    bump_on_threads(new_counter("c:PROCESS"), 30, 1);
    EQ(total_of("L::c:THREAD"), 9);
    EQ(total_of("L::c:PROCESS"), 30);
}

TEST(sde_papi_scope_does_not_affect_readers_or_watches)
{
    atomic_llong crossings = 0;

    setenv("SDE_PAPI_SCOPE", "thread", 1);
    create_events();

    struct sde_watch *watch = watch_of("L::c", 10, 0, &crossings);

    count(5, 100);
    sde_watch_close(watch);
    EQ(total_of("L::c"), 105);
    EQ(crossings, 10);
}

/* Once create_other_kinds() has run, each of these reads 9. */
static const char *const other_kinds[] = {"v", "f", "mixed", "around_mixed", "r:MAX", "h:SUM"};

static void
create_other_kinds(void)
{
    struct sde_histogram *histogram;
    void *recorder;
    int element = 9;

    new_counter("c");
    export_variable("v", PAPI_SDE_INSTANT, (long long *)&variable);
    OK(papi_sde_register_counter_cb(library, "f", PAPI_SDE_INSTANT, 0, load_argument, &variable));
    OK(papi_sde_add_counter_to_group(library, "c", "mixed", PAPI_SDE_SUM));
    OK(papi_sde_add_counter_to_group(library, "v", "mixed", PAPI_SDE_SUM));
    OK(papi_sde_add_counter_to_group(library, "mixed", "around_mixed", PAPI_SDE_SUM));
    OK(papi_sde_create_recorder(library, "r", sizeof element, papi_sde_compare_int, &recorder));
    OK(papi_sde_record(recorder, sizeof element, &element));
    OK(sde_histogram_create(library, "h", &histogram));
    OK(sde_histogram_record(histogram, element));
}

static const char *
other_kind(int index, const char *suffix)
{
    static char name[64];

    snprintf(name, sizeof name, "L::%s%s", other_kinds[index], suffix);
    return name;
}

static void
never_called(struct sde_watch *watch, uint64_t vector, uint64_t crossings, void *address,
             void *user)
{
    (void)watch, (void)vector, (void)crossings, (void)address, (void)user;
    REQUIRE(!"a refused watch fired");
}

TEST_EACH(other_kinds_take_process_and_refuse_thread, COUNT_OF(other_kinds))
{
    struct sde_watch *watch;

    create_other_kinds();
    EQ(total_of(other_kind(_i, ":PROCESS")), 9);

    const char *name = other_kind(_i, ":THREAD");

    EQ(sde_reader_open(&reader, &name, 1, SDE_WAIT), SDE_EINVAL);
    ck_assert_ptr_nonnull(strstr(sde_last_error(), "THREAD"));
    EQ(sde_watch_open(&watch, &(struct sde_threshold){name, 1}, 1, 0, never_called, NULL),
       SDE_EINVAL);
}

static enum sde_type
type_read(void)
{
    struct sde_value value;

    OK(sde_reader_read(reader, &value));
    return value.type;
}

TEST_EACH(another_kind_that_is_learnt_later_reads_as_unregistered, COUNT_OF(other_kinds))
{
    struct sde_reader *whole = reader_of(other_kind(_i, ":PROCESS"), SDE_WAIT);

    reader = reader_of(other_kind(_i, ":THREAD"), SDE_WAIT);
    create_other_kinds();
    EQ(type_read(), SDE_TYPE_NONE);
    EQ(integer_of(whole), 9);
    sde_reader_close(whole);
    sde_reader_close(reader);
}

TEST_EACH(a_counter_or_group_may_come_after_its_reader, 3)
{
    reader = reader_of(thread_names[_i], SDE_WAIT);
    EQ(type_read(), SDE_TYPE_NONE);
    create_events();
    count(3, 100);
    EQ(integer_of(reader), 3);
    sde_reader_close(reader);
}

TEST_EACH(a_group_that_a_variable_joins_reads_as_unregistered, 2)
{
    create_events();
    reader = reader_of(thread_names[1 + _i], 0);
    EQ(type_read(), SDE_TYPE_INTEGER);
    export_variable("v", PAPI_SDE_INSTANT, (long long *)&variable);
    OK(papi_sde_add_counter_to_group(library, "v", "g", PAPI_SDE_SUM));
    EQ(type_read(), SDE_TYPE_NONE);
    sde_reader_close(reader);
}

TEST_EACH(a_watch_on_a_counter_fires_inside_the_threads_own_increment, 2)
{
    atomic_llong own = 0, all = 0;

    create_events();

    struct sde_watch *thread_watch = watch_of("L::c:THREAD", 10, _i ? SDE_PER_THREAD : 0, &own);
    struct sde_watch *process_watch = watch_of("L::c:PROCESS", 7, 0, &all);

    for (int step = 1; step <= 30; step++) {
        bump_on_threads(counter, 11, 1);
        EQ(own, (step - 1) / 10);
        bump(counter, 1);
        EQ(own, step / 10);
        EQ(all, 12 * step / 7);
    }
    sde_watch_close(thread_watch);
    sde_watch_close(process_watch);
}

TEST(a_watch_on_a_group_polls_the_threads_own_increments)
{
    atomic_llong own = 0;

    create_events();

    struct sde_watch *watch = watch_of("L::outer:THREAD", 10, 0, &own);

    count(35, 1000);
    await(&own, 3);
    sde_watch_close(watch);
    EQ(own, 3);
}
