/* Stops and forks that race with a thread that is using its armed event set. */
#include <unistd.h>

#include "papi_sets.h"
#include "stepper.h"

enum {
    STOPS = FEWER_IF_SLOW(20000),
};

static void *counter;
static int workers_set;
static atomic_llong starts, stops;

static void
create_counter(void)
{
    init_papi_threads();
    counter = new_counter("c");
}

static void *
count_until_stopped(void *unused)
{
    workers_set = set_of("c");
    arm(workers_set, "c", 1, count_call);
    while (stops < STOPS) {
        REQUIRE(PAPI_start(workers_set) == PAPI_OK);
        for (long long round = starts++; stops == round;)
            papi_sde_inc_counter(counter, 1);
    }
    OK(PAPI_start(workers_set));
    sde_overflow_drain();
    EQ(stop(workers_set), 0);
    return unused;
}

TEST(calls_equal_the_values_when_another_thread_stops_the_set)
{
    long long counted = 0;

    create_counter();

    pthread_t worker = spawn(count_until_stopped, NULL);

    for (; stops < STOPS; stops++) {
        while (starts == stops)
            continue;
        counted += stop(workers_set);
    }
    join(worker);
    ck_assert_int_gt(counted, 0);
    EQ(calls, counted);
}

#if CAN_STEP && !defined(__SANITIZE_ADDRESS__)

static atomic_llong forks_wanted, forks_made, is_over;

static void
count_on_new_thread(void)
{
    bump_on_threads(counter, 100, 1);
    sde_overflow_drain();
    REQUIRE(calls == 10);
}

static void
wait_for_fork(void)
{
    for (long long wanted = ++forks_wanted; forks_made < wanted;)
        sched_yield();
}

static void
stop_workers_set(void)
{
    stop(workers_set);
}

static void *
stop_step_by_step(void *unused)
{
    workers_set = armed("c", 10, count_call);
    stop_workers_set(); /* so that the stepped one need not unwind */
    OK(PAPI_start(workers_set));
    intrude_at_every_state(stop_workers_set, wait_for_fork);
    is_over = 1;
    return unused;
}

/* The child's new thread takes over the lost thread's cell. */
TEST(a_child_gets_its_calls_wherever_another_thread_was_in_a_stop)
{
    create_counter();
    armed("c", 10, count_call);

    pthread_t worker = spawn(stop_step_by_step, NULL);

    while (!is_over) {
        if (forks_made == forks_wanted) {
            sched_yield();
            continue;
        }
        REQUIRE(in_child(count_on_new_thread) == 0);
        forks_made++;
    }
    join(worker);
    ck_assert_int_gt(forks_made, 20);
}

#endif
