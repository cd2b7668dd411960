/* :THREAD, :PROCESS and SDE_PAPI_SCOPE in PAPI's event sets. */
#include "papi_sets.h"

enum {
    THREADS = 4,
    ROUNDS = 500,
};

static void *counter;
static atomic_llong variable;

static void
create_events(void)
{
    init_papi_threads();
    OK(papi_sde_create_counter(library, "c", PAPI_SDE_DELTA | PAPI_SDE_RW, &counter));
    OK(papi_sde_add_counter_to_group(library, "c", "g", PAPI_SDE_SUM));
    export_variable("v", PAPI_SDE_DELTA, (long long *)&variable);
}

static void
set_scope(const char *scope)
{
    OK(setenv("SDE_PAPI_SCOPE", scope, 1));
}

/* The four ways to a thread's own count: the counter or its group, by suffix or by environment. */
static const char *
thread_scoped(int way)
{
    static const char *const names[] = {"c:THREAD", "g:THREAD", "c", "g"};

    create_events();
    if (way >= 2)
        set_scope("thread");
    return names[way];
}

static void
count(int here, int elsewhere)
{
    bump(counter, here);
    bump_on_threads(counter, elsewhere, 1);
}

static long long
run(int set, int here, int elsewhere)
{
    OK(PAPI_start(set));
    count(here, elsewhere);
    return stop(set);
}

static atomic_llong sets_running, threads_done, sum_of_threads;

static void *
read_then_reset(void *name)
{
    int set = started(name);
    long long sum = 0, amount = ++sets_running;

    await(&sets_running, THREADS);
    for (int round = 0; round < ROUNDS; round++) {
        bump(counter, amount);
        sum += value_of(set);
        REQUIRE(PAPI_reset(set) == PAPI_OK);
    }
    threads_done++;
    await(&threads_done, THREADS);
    sum += stop(set);
    EQ(sum, amount * ROUNDS);
    sum_of_threads += sum;
    return NULL;
}

TEST_EACH(threads_that_read_then_reset_add_up_to_the_total, 4)
{
    const char *name = thread_scoped(_i);
    pthread_t threads[THREADS];

    for (int i = 0; i < THREADS; i++) {
        threads[i] = spawn(read_then_reset, (void *)name);
        await(&sets_running, i + 1); /* ThreadSanitizer cannot see libpapi's own locks */
    }
    for (int i = 0; i < THREADS; i++)
        join(threads[i]);
    EQ(sum_of_threads, (1 + 2 + 3 + 4) * ROUNDS);
    EQ(total_of("L::c"), sum_of_threads);
}

static void *
count_and_read(void *set)
{
    OK(PAPI_register_thread());
    bump(counter, 1000);
    EQ(value_of(*(int *)set), 3);
    return NULL;
}

TEST_EACH(a_set_sees_only_the_thread_that_started_it, 4)
{
    int set = set_of(thread_scoped(_i));

    count(2, 100);
    OK(PAPI_start(set));
    count(3, 100);
    join(spawn(count_and_read, &set));
    EQ(accum_of(set), 3);
    count(4, 100);
    EQ(value_of(set), 4);
    OK(papi_sde_reset_counter(counter));
    count(5, 100);
    EQ(value_of(set), 5);
    OK(papi_sde_shutdown(library));
    count(6, 100);
    EQ(stop(set), 5);
}

static int left_running;

static void *
start_count_and_exit(void *name)
{
    left_running = started(name);
    bump(counter, 5);
    return NULL;
}

TEST_EACH(the_value_stays_once_the_thread_has_exited, 4)
{
    join(spawn(start_count_and_exit, (void *)thread_scoped(_i)));
    count(10, 100);
    EQ(value_of(left_running), 5);
}

TEST(one_set_may_hold_every_scope_and_view)
{
    static const struct {
        const char *name;
        long long value;
    } events[] = {
        {"c", 2},
        {"c:THREAD", 2},
        {"c:PROCESS", 7},
        {"g:PROCESS", 7},
        {"c:MILLI", 2000},
        {"c:THREAD:MILLI", 2000},
        {"c:MILLI:THREAD", 2000},
        {"c:MILLI:PROCESS", 7000},
        {"c:PROCESS:MILLI", 7000},
        {"v", 9},
        {"v:PROCESS", 9},
    };
    long long values[COUNT_OF(events)];
    int set = PAPI_NULL;

    create_events();
    set_scope("thread");
    OK(PAPI_create_eventset(&set));
    for (int i = 0; i < COUNT_OF(events); i++)
        OK(PAPI_add_event(set, code_of(events[i].name)));
    OK(PAPI_start(set));
    count(2, 5);
    variable += 9;
    OK(PAPI_stop(set, values));
    for (int i = 0; i < COUNT_OF(events); i++)
        ck_assert_msg(values[i] == events[i].value, "%s is %lld", events[i].name, values[i]);
}

TEST(the_scope_is_read_once_after_papi_is_initialised)
{
    create_events();

    int set = set_of("c");

    set_scope("thread");
    EQ(run(set, 1, 10), 1);
    set_scope("process");
    EQ(run(set, 1, 10), 1);
}

TEST_EACH(a_bad_scope_is_reported_and_acts_as_process, 2)
{
    create_events();
    _sde_be_verbose = _i;
    set_scope("threads");
    capture_stderr();

    int set = set_of("c");

    OK(PAPI_add_event(set, code_of("g")));

    long long value = run(set, 1, 10);
    const char *said = captured_stderr();

    EQ(value, 11);
    EQ(strstr(said, "SDE_PAPI_SCOPE") != NULL, _i);
    ck_assert_pstr_eq(strchr(said, '\n'), _i ? "\n" : NULL);
}

static void
add_variable_to_group(void)
{
    OK(papi_sde_add_counter_to_group(library, "v", "g", PAPI_SDE_SUM));
}

TEST_EACH(a_group_with_a_variable_stays_process_wide, 2)
{
    const char *name = thread_scoped(3);

    count(7, 1000);
    if (_i == 0)
        add_variable_to_group();

    int set = started(name);

    count(1, 10);
    if (_i == 1) {
        EQ(value_of(set), 1);
        add_variable_to_group();
    }
    count(2, 20);
    variable += 100;
    EQ(accum_of(set), 133);
    count(3, 30);
    EQ(stop(set), 33);
}

TEST(thread_on_another_kind_is_an_error)
{
    static const char *const names[] = {"v", "g", "r", "r:CNT", "s"};

    create_events();
    add_variable_to_group();
    OK(papi_sde_create_recorder(library, "r", sizeof(int), NULL, NULL));
    OK(papi_sde_create_counting_set(library, "s", NULL));
    for (int i = 0; i < COUNT_OF(names); i++) {
        char name[64];
        int code;

        snprintf(name, sizeof name, "sde:::L::%s:THREAD", names[i]);
        ck_assert_int_ne(PAPI_event_name_to_code(name, &code), PAPI_OK);
    }
}

TEST_EACH(thread_on_a_kind_that_is_learnt_later_reads_as_unregistered, 2)
{
    create_events();

    int set = set_of(_i ? "g:THREAD" : "late:THREAD");
    long long values[2];

    OK(PAPI_add_event(set, code_of("late_counter:THREAD")));
    OK(PAPI_start(set));
    bump(new_counter("late_counter"), 4);
    add_variable_to_group();
    export_variable("late", PAPI_SDE_DELTA, (long long *)&variable);
    count(1, 1);
    OK(PAPI_read(set, values));
    EQ(values[0], -1);
    EQ(values[1], 4);
    OK(PAPI_reset(set));
    EQ(stop(set), -1);
}

TEST(process_works_on_recorders_and_sets)
{
    void *recorder, *multiset;
    long long values[2];
    int element = 6;

    OK(papi_sde_create_recorder(library, "r", sizeof element, NULL, &recorder));
    OK(papi_sde_create_counting_set(library, "s", &multiset));

    int set = set_of("r:PROCESS");

    OK(PAPI_add_event(set, code_of("s:PROCESS")));
    OK(PAPI_start(set));
    OK(papi_sde_record(recorder, sizeof element, &element));
    OK(papi_sde_counting_set_insert(multiset, sizeof element, sizeof element, &element, 0));
    OK(PAPI_stop(set, values));
    ck_assert_int_gt(values[0], 0);
    EQ(*(int *)as_pointer(values[0]), 6);
    EQ(free_set_list(values[1], NULL), 1);
    free(as_pointer(values[0]));
}

TEST_EACH(a_write_to_a_threads_value_is_refused, 2)
{
    int set = started(thread_scoped(2 * _i));

    count(3, 10);
    ck_assert_int_ne(write_to(set, 50), PAPI_OK);
    EQ(stop(set), 3);
    EQ(total_of("L::c"), 13);
    set = started("c:PROCESS");
    OK(write_to(set, 50));
    EQ(total_of("L::c"), 50);
}

TEST_EACH(a_threshold_on_a_counter_fires_inside_the_threads_own_increment, 2)
{
    int set = armed(thread_scoped(2 * _i), 10, count_call);

    for (int step = 1; step <= 30; step++) {
        bump_on_threads(counter, 11, 1);
        EQ(sde_overflow_drain(), 0);
        bump(counter, 1);
        EQ(calls, step / 10);
    }
    EQ(stop(set), 30);
}

TEST_EACH(a_threshold_on_a_group_polls_the_threads_own_increments, 2)
{
    int set = armed(thread_scoped(1 + 2 * _i), 10, count_call);

    count(35, 1000);
    await(&calls, 3);
    sde_overflow_drain();
    EQ(stop(set), 35);
    EQ(calls, 3);
}

static atomic_llong calls_by_index[2];

static void
count_by_index(int set, void *address, long long vector, void *context)
{
    int indices[2], found = 2;

    (void)address, (void)context;
    REQUIRE(PAPI_get_overflow_event_index(set, vector, indices, &found) == PAPI_OK);
    for (int i = 0; i < found; i++)
        calls_by_index[indices[i]]++;
}

TEST_EACH(thresholds_on_a_thread_and_on_the_process_are_independent, 2)
{
    const char *own = thread_scoped(2 * _i), *all = _i ? "c:PROCESS" : "c";
    int set = set_of(own);

    OK(PAPI_add_event(set, code_of(all)));
    arm(set, own, 10, count_by_index);
    arm(set, all, 7, count_by_index);
    OK(PAPI_start(set));
    count(25, 100);
    sde_overflow_drain();
    EQ(calls_by_index[0], 2);
    EQ(calls_by_index[1], 125 / 7);
    stop(set);
    arm(set, all, 0, count_by_index);
    EQ(run(set, 5, 100), 5);
    EQ(calls_by_index[0], 3);
    EQ(calls_by_index[1], 125 / 7);
}
