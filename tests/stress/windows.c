/* Narrow windows, forced on purpose. */
#include <limits.h>
#include <signal.h>
#include <sys/time.h>

#include "papi_sets.h"
#include "stepper.h"

static void *counter;
static struct sde_watch *watch;
static atomic_llong crossings, done, calls_put_off;

static void
count_crossings(struct sde_watch *from, uint64_t vector, uint64_t crossed, void *address,
                void *user)
{
    (void)from, (void)vector, (void)address, (void)user;
    crossings += (long long)crossed;
}

static void
watch_c(int64_t every, unsigned flags, sde_watch_handler *handler)
{
    REQUIRE(
        !sde_watch_open(&watch, &(struct sde_threshold){"L::c", every}, 1, flags, handler, NULL));
}

enum {
    SIGNALLED_BUMPS = FEWER_IF_SLOW(3000),
    OVERTAKEN_READS = 20, /* few, since on one core each takes a time slice */
};

static void
every_50_microseconds(void (*handler)(int))
{
    struct timeval period = {.tv_usec = handler ? 50 : 0};

    signal(SIGALRM, handler ? handler : SIG_IGN);
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
}

static void
bump_in_signal(int number)
{
    long long before = calls;

    (void)number;
    bump(counter, 1);
    calls_put_off += calls == before;
    /* Stopped from here: on a slow machine the handler outlasts the period, and nothing else runs.
     */
    if (++done == SIGNALLED_BUMPS)
        every_50_microseconds(NULL);
}

#if CAN_STEP

/* Gives this thread its cells, since no signal can arrive while one is being made. */
static void
prepare_stepping(void)
{
    counter = new_counter("c");
    watch_c(1, 0, count_crossings);
    bump(counter, 1);
    sde_watch_close(watch);
}

static void
bump_once(void)
{
    bump(counter, 1);
}

TEST_EACH(a_signal_handler_may_increment_at_any_instruction, 2)
{
    long step = 0;

    prepare_stepping();
    for (bool has_intruded = true; has_intruded; step += STEP_STRIDE) {
        long long before = total_of("L::c");

        watch_c(2, _i ? SDE_PER_THREAD : 0, count_crossings);
        crossings = 0;
        bump(counter, 1);
        has_intruded = intrude_at(step, bump_once, bump_once);
        bump(counter, has_intruded ? 1 : 2);
        REQUIRE(crossings == 2 && total_of("L::c") == before + 4);
        sde_watch_close(watch);
    }
    ck_assert_int_gt(step, 50);
}

static void *
arm_elsewhere(void *unused)
{
    watch_c(3, SDE_PER_THREAD, count_crossings);
    return unused;
}

static void
arm_on_another_thread(void)
{
    join(spawn(arm_elsewhere, NULL));
}

/* Closing the last watch leaves the limit low, so each stepped increment goes on to raise it. */
TEST(arming_is_never_lost_to_an_increment_in_flight)
{
    long step = 0;

    prepare_stepping();
    for (; intrude_at(step, bump_once, arm_on_another_thread); step += STEP_STRIDE) {
        crossings = 0;
        bump(counter, 3); /* the one in flight may count or not: either way this crosses once */
        REQUIRE(crossings == 1);
        sde_watch_close(watch);
        watch_c(1, 0, count_crossings);
        sde_watch_close(watch);
    }
    ck_assert_int_gt(step, 50);
}

static void
add_ten(void)
{
    papi_sde_inc_counter(counter, 10);
}

TEST(a_signal_handlers_crossing_does_not_wait_for_the_next_increment)
{
    long step = 0;

    prepare_stepping();
    for (bool has_intruded = true; has_intruded; step += STEP_STRIDE) {
        watch_c(10, SDE_PER_THREAD, count_crossings);
        crossings = 0;
        bump(counter, 9);
        has_intruded = intrude_at(step, bump_once, add_ten);
        sde_watch_close(watch);
        REQUIRE(crossings == 1 + has_intruded);
    }
    ck_assert_int_gt(step, 50);
}

static void *
replace_watch(void *unused)
{
    sde_watch_close(watch);
    watch_c(10, 0, count_crossings);
    bump(counter, 9);
    return unused;
}

static void
replace_watch_on_another_thread(void)
{
    join(spawn(replace_watch, NULL));
}

TEST(an_increment_in_flight_takes_no_crossing_from_the_next_watch)
{
    long step = 0;

    prepare_stepping();
    for (bool has_intruded = true; has_intruded; step += STEP_STRIDE) {
        watch_c(1000, 0, count_crossings);
        crossings = 0;
        has_intruded = intrude_at(step, bump_once, replace_watch_on_another_thread);
        bump(counter, 5);
        sde_watch_close(watch);
        REQUIRE(crossings == has_intruded);
    }
    ck_assert_int_gt(step, 50);
}

#endif

static void *
raise_before_counting(void *unused)
{
    raise(SIGUSR1);
    bump(counter, 1);
    return unused;
}

TEST(a_threads_first_increment_may_be_in_a_signal_handler)
{
    counter = new_counter("c");
    watch_c(2, SDE_PER_THREAD, count_crossings);
    signal(SIGUSR1, bump_in_signal);
    for (int i = 0; i < 3; i++)
        join(spawn(raise_before_counting, NULL));
    sde_watch_close(watch);
    EQ(total_of("L::c"), 6);
    EQ(crossings, 3);
}

static pthread_key_t late_key;

/* ThreadSanitizer takes the last round of destructors for itself. */
static void
count_in_destructor(void *rounds)
{
    bump(counter, 1);
    if ((intptr_t)rounds < PTHREAD_DESTRUCTOR_ITERATIONS - 2)
        pthread_setspecific(late_key, (char *)rounds + 1);
}

static void *
count_at_exit(void *unused)
{
    bump(counter, 1);
    pthread_setspecific(late_key, (void *)1);
    return unused;
}

TEST(increments_in_thread_exit_destructors_count)
{
    counter = new_counter("c");
    pthread_key_create(&late_key, count_in_destructor);
    for (int i = 0; i < 10; i++)
        join(spawn(count_at_exit, NULL));
    EQ(total_of("L::c"), 30);
}

__attribute__((constructor)) static void
count_before_main(void)
{
    void *early = NULL;

    papi_sde_create_counter(papi_sde_init("Early"), "c", PAPI_SDE_DELTA, &early);
    papi_sde_inc_counter(early, 7);
}

TEST(increments_in_constructors_count)
{
    EQ(total_of("Early::c"), 7);
}

static void
reopen(struct sde_watch *from, uint64_t vector, uint64_t crossed, void *address, void *user)
{
    count_crossings(from, vector, crossed, address, user);
    sde_watch_close(from);
    watch_c(10, 0, reopen);
}

TEST(a_watch_opened_in_a_handler_counts_from_the_next_increment)
{
    counter = new_counter("c");
    watch_c(10, 0, reopen);
    for (int step = 1; step <= 100; step++) {
        bump(counter, 1);
        EQ(crossings, step / 10);
    }
    sde_watch_close(watch);
}

static void
read_in_handler(int set, void *address, long long vector, void *context)
{
    value_of(set);
    count_call(set, address, vector, context);
}

static void *
count_until_done(void *unused)
{
    while (!done)
        bump(counter, 10);
    return unused;
}

static long long calls_in_stops;

static long long
stop_and_count_calls(int set)
{
    long long before = calls, value = stop(set);

    calls_in_stops += calls - before;
    return value;
}

TEST(a_handler_that_reads_inside_a_stop_spoils_no_value)
{
    void *first = new_counter("first");
    int set = set_of("first");

    counter = new_counter("c");
    OK(PAPI_add_event(set, code_of("c")));
    arm(set, "c", 500, read_in_handler);

    pthread_t worker = spawn(count_until_done, NULL);

    while (calls_in_stops < FEWER_IF_SLOW(30000)) {
        REQUIRE(PAPI_start(set) == PAPI_OK);
        bump(first, 5);
        REQUIRE(stop_and_count_calls(set) == 5);
    }
    done = 1;
    join(worker);
    ck_assert_int_gt(total_of("L::first"), 0);
}

static void
accumulate_in_handler(int set, void *address, long long vector, void *context)
{
    accum_of(set);
    count_call(set, address, vector, context);
}

TEST(a_handler_that_accumulates_inside_a_stop_leaves_nothing_negative)
{
    counter = new_counter("c");

    int set = set_of("c");
    pthread_t worker = spawn(count_until_done, NULL);
    long long negatives = 0;

    arm(set, "c", 2000, accumulate_in_handler);
    while (calls_in_stops < FEWER_IF_SLOW(5000)) {
        REQUIRE(PAPI_start(set) == PAPI_OK);
        negatives += stop_and_count_calls(set) < 0;
    }
    done = 1;
    join(worker);
    EQ(negatives, 0);
}

static long long
first_call_is_overtaken(void *unused)
{
    long long number = ++crossings;

    (void)unused;
    await(&done, number == 1);
    return number * 4;
}

static void *
read_f(void *reader)
{
    EQ(integer_of(reader), 4);
    return NULL;
}

TEST(a_slow_callback_does_not_replace_a_later_value)
{
    OK(papi_sde_register_counter_cb(library, "f", 0, 0, first_call_is_overtaken, NULL));

    struct sde_reader *reader = reader_of("L::f", SDE_FROM_BEGINNING);
    pthread_t slow = spawn(read_f, reader);

    await(&crossings, 1);
    EQ(integer_of(reader), 8);
    done = 1;
    join(slow);
    OK(papi_sde_unregister_counter(library, "f"));
    EQ(integer_of(reader), 8);
    sde_reader_close(reader);
}

static void
stop_in_handler(int set, void *address, long long vector, void *context)
{
    stop(set);
    count_call(set, address, vector, context);
}

TEST(a_handler_may_stop_the_set_that_is_being_read)
{
    counter = new_counter("c");
    bump(counter, 1000);

    int set = armed("c", 10, stop_in_handler);

    bump_on_threads(counter, 10, 1);
    EQ(value_of(set), 10);
    EQ(calls, 1);
}

static void *
arm_a_set_and_leave(void *set)
{
    *(int *)set = set_of("c");
    arm(*(int *)set, "c", 3, count_call);
    return NULL;
}

TEST_EACH(changing_another_set_leaves_a_running_one_armed, 2)
{
    int other;

    init_papi_threads();
    counter = new_counter("c");
    armed("c", 10, count_call);
    bump(counter, 95);
    if (_i) {
        join(spawn(arm_a_set_and_leave, &other));
        OK(PAPI_cleanup_eventset(other));
    } else {
        arm_a_set_and_leave(&other);
    }
    bump(counter, 105);
    EQ(calls, 20);
}

TEST(a_flood_of_signalled_calls_lets_the_owner_work)
{
    setenv("SDE_OVERFLOW_SIGNAL", "1", 1);
    counter = new_counter("c");
    armed("c", 1, count_call);

    pthread_t worker = spawn(count_until_done, NULL);

    await(&calls, FEWER_IF_SLOW(20000));
    done = 1;
    join(worker);
    sde_overflow_drain();
    EQ(calls, total_of("L::c"));
}

TEST(a_signal_handler_may_cross_on_top_of_libpapis_lock)
{
    init_papi_threads();
    counter = new_counter("c");

    int set = armed("c", 1, read_in_handler);

    bump(counter, 1);
    /* On a slow machine, all the signals of a burst may land at one place outside the lock. */
    for (long long bursts = 1; !calls_put_off; bursts++) {
        done = 0;
        every_50_microseconds(bump_in_signal);
        while (done < SIGNALLED_BUMPS)
            value_of(set);
        sde_overflow_drain();
        EQ(calls, bursts * SIGNALLED_BUMPS + 1);
    }
}

static long long
meet_and_remove_self(void *unused)
{
    (void)unused;
    done++;
    await(&done, 2);
    papi_sde_unregister_counter(library, "f");
    return 4;
}

TEST(two_threads_in_a_callback_may_both_remove_it)
{
    OK(papi_sde_register_counter_cb(library, "f", PAPI_SDE_INSTANT, 0, meet_and_remove_self, NULL));

    struct sde_reader *reader = reader_of("L::f", SDE_FROM_BEGINNING);
    pthread_t other = spawn(read_f, reader);

    read_f(reader);
    join(other);
    sde_reader_close(reader);
}

static long long
read_as_four(void *unused)
{
    return unused ? 0 : 4;
}

static long long
meet_and_replace_self(void *unused)
{
    meet_and_remove_self(unused);
    crossings +=
        !papi_sde_register_counter_cb(library, "f", PAPI_SDE_INSTANT, 0, read_as_four, NULL);
    return 4;
}

TEST(of_two_threads_in_a_callback_only_its_remover_revives_it)
{
    OK(papi_sde_register_counter_cb(library, "f", PAPI_SDE_INSTANT, 0, meet_and_replace_self,
                                    NULL));

    struct sde_reader *reader = reader_of("L::f", SDE_FROM_BEGINNING);
    pthread_t other = spawn(read_f, reader);

    read_f(reader);
    join(other);
    EQ(crossings, 1);
    read_f(reader);
    sde_reader_close(reader);
}

static atomic_llong laps; /* of the thread that races with the reads */
static long long overtaken_reads;

/* Two laps that end during the read have a whole one between them. */
static long long
read_beside_laps(struct sde_reader *reader)
{
    long long before = laps, value = integer_of(reader);

    overtaken_reads += laps >= before + 2;
    return value;
}

static void *
take_until_done(void *reader)
{
    for (struct sde_value value; !done; laps++) {
        bump(counter, 50);
        sde_reader_take(reader, &value);
    }
    return NULL;
}

TEST_EACH(a_read_beside_a_take_is_never_negative, 2)
{
    counter = new_counter("c");
    OK(papi_sde_add_counter_to_group(library, "c", "g", PAPI_SDE_SUM));

    struct sde_reader *reader = reader_of(_i ? "L::g" : "L::c", 0);
    pthread_t taker = spawn(take_until_done, reader);
    long long lowest = 0;

    await(&laps, 1);
    for (long i = 0; i < FEWER_IF_SLOW(500000) || overtaken_reads < OVERTAKEN_READS; i++) {
        long long value = read_beside_laps(reader);

        lowest = value < lowest ? value : lowest;
    }
    done = 1;
    join(taker);
    sde_reader_close(reader);
    EQ(lowest, 0);
}

static void *
revive_until_done(void *unused)
{
    static long long variables[] = {0, 1000000};

    for (int life = 0; !done; life++) {
        papi_sde_register_counter(library, "v", PAPI_SDE_DELTA, 0, &variables[life % 2]);
        papi_sde_unregister_counter(library, "v");
        laps++;
    }
    return unused;
}

TEST(a_read_beside_revivals_sees_no_jump)
{
    struct sde_reader *reader = reader_of("L::v", SDE_WAIT);
    pthread_t reviver = spawn(revive_until_done, NULL);
    long long wrong = 0;

    await(&laps, 1);
    while (laps < FEWER_IF_SLOW(50000) || overtaken_reads < OVERTAKEN_READS)
        wrong += read_beside_laps(reader) != 0;
    done = 1;
    join(reviver);
    sde_reader_close(reader);
    EQ(wrong, 0);
}

TEST(a_group_counts_a_revived_member_once)
{
    static long long variable;

    export_variable("v", PAPI_SDE_DELTA, &variable);
    variable = 1000;
    OK(papi_sde_unregister_counter(library, "v"));

    struct sde_reader *reader = reader_of("L::g", SDE_WAIT);

    export_variable("v", PAPI_SDE_DELTA, &variable);
    OK(papi_sde_add_counter_to_group(library, "v", "g", PAPI_SDE_SUM));
    variable += 5;
    EQ(integer_of(reader), 5);
    sde_reader_close(reader);
}
