/* Thresholds when a thread has several event sets. libpapi arms a set again at each start that
 * follows the use of another, and never tells libsde which set it means. */
#include <ctype.h>

#include "papi_sets.h"

static void *counter;
static atomic_llong variable, calls_by_set[8];

static void
create_event(bool is_variable)
{
    if (is_variable)
        export_variable("e", PAPI_SDE_DELTA, (long long *)&variable);
    else
        counter = new_counter("e");
}

static void
count(int amount)
{
    bump(counter, amount);
    variable += amount;
}

static void
run(int set, int amount)
{
    OK(PAPI_start(set));
    count(amount);
    sde_overflow_drain();
    EQ(stop(set), amount);
}

TEST_EACH(progress_carries_over_a_start_that_arms_again, 8)
{
    bool is_profiled = _i & 2;

    if (_i & 4)
        init_papi_threads();
    create_event(_i & 1);

    int unarmed = set_of("e"), set = set_of("e");

    if (is_profiled)
        profile(set, "e", 50);
    else
        arm(set, "e", 50, count_call);
    for (int round = 1; round <= 20; round++) {
        run(unarmed, 13);
        OK(PAPI_start(set));
        count(35);
        if (is_profiled)
            await_samples(35 * round / 50);
        sde_overflow_drain();
        EQ(stop(set), 35);
        EQ(is_profiled ? bucket : calls, 35 * round / 50);
    }
}

static void
count_by_set(int set, void *address, long long vector, void *context)
{
    (void)address, (void)vector, (void)context;
    REQUIRE(set < COUNT_OF(calls_by_set));
    calls_by_set[set]++;
}

/* A small letter arms one of the two sets, and a capital runs it. */
static const char *const orders[] = {"abABABAB", "abBABABA", "aAbBABAB",
                                     "aAbABBAA", "baAABBAB", "bBBaBAAB"};

TEST_EACH(two_sets_keep_their_own_thresholds_on_one_event, 4 * COUNT_OF(orders))
{
    static const int thresholds[] = {10, 25};
    int progress[2] = {0};

    if (_i & 2)
        init_papi_threads();
    create_event(_i & 1);

    int sets[] = {set_of("e"), set_of("e")};

    for (const char *step = orders[_i / 4]; *step; step++) {
        int which = tolower(*step) - 'a';

        if (islower(*step)) {
            arm(sets[which], "e", thresholds[which], count_by_set);
        } else {
            run(sets[which], 17);
            progress[which] += 17;
        }
        for (int i = 0; i < 2; i++)
            EQ(calls_by_set[sets[i]], progress[i] / thresholds[i]);
    }
}

static atomic_llong is_armed, has_counted;

static void *
wait_for_others_increments(void *unused)
{
    int set = armed("e", 5, count_call);

    is_armed = 1;
    await(&has_counted, 1);
    sde_overflow_drain();
    EQ(stop(set), 100);
    return unused;
}

/* Increments of unarmed threads go to the earliest armed set, so a leftover would take them. */
TEST_EACH(a_changed_and_disarmed_threshold_leaves_nothing_behind, 12)
{
    init_papi_threads();
    create_event(false);

    int set = set_of("e");

    arm(set, "e", 10, count_by_set);
    if (_i & 1)
        run(set, 3);
    arm(set, "e", 20, count_by_set);
    if (_i & 2)
        run(set, 3);
    arm(set, "e", 0, count_by_set);
    if (_i >= 8) { /* libpapi then asks about the disarmed event too, at the start */
        new_counter("other");
        OK(PAPI_add_event(set, code_of("other")));
        arm(set, "other", 10, count_by_set);
    }
    if (_i >= 4)
        OK(PAPI_start(set));

    pthread_t owner = spawn(wait_for_others_increments, NULL);

    await(&is_armed, 1);
    bump(counter, 50);
    bump_on_threads(counter, 50, 1);
    has_counted = 1;
    join(owner);
    EQ(calls, 20);
    EQ(sde_overflow_drain(), 0);
    EQ(calls_by_set[set], 0);
}

TEST(cleaning_one_set_up_keeps_the_progress_of_one_with_other_events)
{
    create_event(false);
    new_counter("f");

    int first = set_of("e"), second = set_of("e");

    OK(PAPI_add_event(second, code_of("f")));
    arm(first, "e", 100, count_call);
    run(first, 10);
    arm(second, "e", 100, count_call);
    run(second, 90);
    OK(PAPI_cleanup_eventset(first));
    run(second, 10);
    EQ(calls, 1);
}

static _Thread_local bool is_stopping;

/* It moves only when the stopping thread reads it, so that the stop itself finds the crossings. */
static long long
rise_during_stop(void *unused)
{
    (void)unused;
    variable += is_stopping ? 10 : 0;
    return variable;
}

static void
restart_at_second_call(int set, void *address, long long vector, void *context)
{
    count_call(set, address, vector, context);
    if (calls == 2) {
        is_stopping = false;
        stop(set);
        OK(PAPI_start(set));
    }
}

TEST(a_set_that_a_handler_restarts_inside_a_stop_ends_up_stopped)
{
    OK(papi_sde_register_counter_cb(library, "e", PAPI_SDE_DELTA, 0, rise_during_stop, NULL));

    int set = armed("e", 10, restart_at_second_call);

    is_stopping = true;
    stop(set);
    variable += 100;
    EQ(sde_overflow_drain(), 0);
    EQ(calls, 2);
}
