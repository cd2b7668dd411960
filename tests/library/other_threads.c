/* One thread reads, stops or cleans up the armed event set of another. */
#include <signal.h>

#include "papi_sets.h"

static void *counter;
static atomic_llong variable, phase;

static void
create_event(bool is_variable)
{
    init_papi_threads();
    if (is_variable)
        export_variable("e", PAPI_SDE_DELTA, (long long *)&variable);
    else
        counter = new_counter("e");
}

static int sets[2];

/* Phases 0 and 1 start the two sets, 2 is the main thread's, and 3 and 4 stop them. */
static void *
run_own_set(void *argument)
{
    int index = argument != NULL, amount = index ? 1000 : 100;

    await(&phase, index);
    sets[index] = armed("e:THREAD", 10, count_call);
    phase++;
    await(&phase, 3 + index);
    bump(counter, amount);
    EQ(stop(sets[index]), amount);
    phase++;
    return NULL;
}

TEST(an_owner_overrules_a_wrong_guess_at_its_set)
{
    create_event(false);

    pthread_t workers[] = {spawn(run_own_set, NULL), spawn(run_own_set, sets)};

    await(&phase, 2);
    EQ(value_of(sets[0]), 0); /* libsde takes this for the set that was started last */
    phase++;
    join(workers[0]);
    join(workers[1]);
    EQ(calls, 110);
}

static void
count_hundred(int set)
{
    OK(PAPI_start(set));
    bump(counter, 100);
    EQ(stop(set), 100);
}

static void *
arm_and_count(void *set)
{
    *(int *)set = set_of("e");
    arm(*(int *)set, "e", 10, count_call);
    count_hundred(*(int *)set);
    return NULL;
}

TEST(cleaning_up_a_workers_set_leaves_ones_own_armed)
{
    create_event(false);
    arm_and_count(&sets[0]);
    join(spawn(arm_and_count, &sets[1]));
    OK(PAPI_cleanup_eventset(sets[1]));
    count_hundred(sets[0]);
    EQ(calls, 30);
}

static atomic_llong is_in_callback;

static long long
wait_for_call(void *unused)
{
    (void)unused;
    is_in_callback = 1;
    await(&calls, 1);
    return 0;
}

static void *
start_on_callback(void *unused)
{
    stop(started("f"));
    return unused;
}

/* The callback stands for one that waits for a lock of the thread that the call interrupts. */
TEST(a_polled_call_does_not_wait_for_another_threads_callback)
{
    create_event(true);
    OK(papi_sde_register_counter_cb(library, "f", PAPI_SDE_DELTA, 0, wait_for_call, NULL));

    int set = armed("e", 10, count_call);
    pthread_t reader = spawn(start_on_callback, NULL);

    await(&is_in_callback, 1);
    variable = 10;
    await(&calls, 1);
    join(reader);
    EQ(stop(set), 10);
}

TEST(a_thread_that_blocks_signals_is_sent_only_one)
{
    sigset_t real_time, pending;
    int queued = 0;

    sigemptyset(&real_time);
    sigaddset(&real_time, SIGRTMIN + 8);
    pthread_sigmask(SIG_BLOCK, &real_time, NULL);
    create_event(true);

    int set = set_of("e");

    arm(set, "e", 10, count_call);
    for (int run = 1; run <= 20; run++) {
        OK(PAPI_start(set));
        variable += 10;
        while (total_of("libsde::overflow_calls_owed") < run || sigpending(&pending) != 0 ||
               !sigismember(&pending, SIGRTMIN + 8))
            sched_yield();
        stop(set);
    }
    while (sigtimedwait(&real_time, NULL, &(struct timespec){0}) > 0)
        queued++;
    EQ(queued, 1);
}
