/* Thresholds and entries of real libpapi's sets, with a rival at every instruction. */
#include <sched.h>

#include "everywhere.h"
#include "papi/delivery.h"
#include "papi/dispatcher.h"
#include "papi/entry.h"
#include "papi_sets.h"

static void *counter;
static int set;

/* This takes the place of the library's own, so that a test can tell that a thread is waiting. */
static atomic_llong back_offs;

void
sdei_back_off(unsigned attempt)
{
    (void)attempt;
    back_offs++;
    sched_yield();
}

/* A second thread that lasts, and so keeps its cell and its limit. */
static _Atomic(void (*)(void)) job;
static atomic_llong jobs_given, jobs_done;

static void *
do_jobs(void *unused)
{
    for (await(&jobs_given, 1); job; await(&jobs_given, ++jobs_done + 1))
        job();
    return unused;
}

static void
give_job(void (*next)(void))
{
    job = next;
    jobs_given++;
}

static void
on_worker(void (*next)(void))
{
    give_job(next);
    await(&jobs_done, jobs_given);
}

static void
dismiss(pthread_t worker)
{
    give_job(NULL);
    join(worker);
}

static long long
count_and_look_at_calls(void *unused)
{
    long long before = calls;

    (void)unused;
    bump(counter, 1);
    return calls - before;
}

TEST(no_handler_runs_inside_a_callback_that_libpapi_is_reading)
{
    counter = new_counter("c");
    OK(papi_sde_register_counter_cb(library, "f", PAPI_SDE_INSTANT, 0, count_and_look_at_calls,
                                    NULL));
    set = set_of("f");
    OK(PAPI_add_event(set, code_of("c")));
    arm(set, "c", 1, count_call);
    OK(PAPI_start(set));
    sde_overflow_drain();

    long long before = calls;

    EQ(value_of(set), 0);
    sde_overflow_drain();
    EQ(calls, before + 1);
}

enum {
    PERIOD = 1000,
};

static void
count_to_a_deadline(void)
{
    papi_sde_inc_counter(counter, 2LL * PERIOD - total_of("L::c") % PERIOD);
}

/* The worker alone has moved, so it is allowed three quarters of the next period. */
static void
give_worker_the_most(void)
{
    sde_overflow_drain();
    on_worker(count_to_a_deadline);
    bump(counter, 1);
}

/* This is beyond the owner's allowance, so it collects, and shrinks the worker's. */
static void
add_half_a_period(void)
{
    papi_sde_inc_counter(counter, PERIOD / 2);
}

static void
cross_within_old_allowance(void)
{
    papi_sde_inc_counter(counter, PERIOD * 6 / 10);
}

static void
cross_on_worker(void)
{
    on_worker(cross_within_old_allowance);
}

static void
check_next_increment_pays(void)
{
    bump(counter, 1);
    REQUIRE(calls == total_of("L::c") / PERIOD);
}

TEST(a_crossing_during_a_collection_is_paid_at_the_owners_next_increment)
{
    pthread_t worker = spawn(do_jobs, NULL);

    counter = new_counter("c");
    armed("c", PERIOD, count_call);
    intrude_everywhere(give_worker_the_most, add_half_a_period, cross_on_worker,
                       check_next_increment_pays);
    dismiss(worker);
}

static long long final_value;

static void
stop_set(void)
{
    final_value = stop(set);
}

static void
bump_once(void)
{
    bump(counter, 1);
}

static void
run_an_armed_set(void)
{
    EQ(stop(armed("c", PERIOD, count_call)), 0);
}

/* If the worker took the crossing, the owner could look for its call before that was owed. */
TEST(another_threads_start_and_stop_leave_the_owner_its_own_crossing)
{
    pthread_t worker = spawn(do_jobs, NULL);

    init_papi_threads();
    counter = new_counter("c");
    armed("c", 1, count_call);
    sdei_tally_add(sdei_cell_tally(atomic_load(&sdei_arms)->threshold->cell), 1);
    on_worker(run_an_armed_set);
    EQ(total_of("libsde::overflow_calls_owed"), 0);
    papi_sde_inc_counter(counter, 0); /* the rest of the increment */
    EQ(calls, 1);
    dismiss(worker);
}

TEST(calls_equal_the_value_though_a_signal_handler_counts_throughout_a_stop)
{
    counter = new_counter("c");
    set = armed("c", 1, count_call);
    bump_once();
    stop_set(); /* so that the stepped one need not unwind */
    calls = 0;
    OK(PAPI_start(set));
    intrude_at_every_state(stop_set, bump_once);
    OK(PAPI_start(set));
    sde_overflow_drain();
    EQ(calls, final_value);
    ck_assert_int_gt(final_value, 0);
    ck_assert_int_gt(total_of("L::c"), final_value + 1);
}

static atomic_llong level, is_poller_held, is_over, is_stopped, is_drained;
static _Thread_local bool is_tests_thread;
static long poll_step;

/* The real polling thread is kept here, and the worker does its job an instruction at a time. */
static long long
hold_polling_thread(void *unused)
{
    (void)unused;
    if (!is_tests_thread) {
        is_poller_held = 1;
        await(&is_over, 1);
    }
    return level;
}

static void
check_poll(void)
{
    is_tests_thread = true;
    sdei_poll_check(&atomic_load(&sdei_arms)->poll);
}

static void
stay_until_drain_ends_or_waits(void)
{
    long long before = back_offs;

    is_stopped = 1;
    while (!is_drained && back_offs == before)
        sched_yield();
}

static void
check_poll_with_a_stop(void)
{
    if (!intrude_at(poll_step, check_poll, stay_until_drain_ends_or_waits))
        is_stopped = is_over = 1;
}

/* Every other step will do: there are many between finding a crossing and owing its call. */
TEST(a_drain_makes_the_call_wherever_the_poll_that_found_it_has_stopped)
{
    pthread_t worker = spawn(do_jobs, NULL);

    is_tests_thread = true;
    OK(papi_sde_register_counter_cb(library, "f", 0, 0, hold_polling_thread, NULL));
    set = armed("f", 1, count_call);
    await(&is_poller_held, 1);
    level++;
    on_worker(check_poll); /* so that the accounts have their cells */
    for (sde_overflow_drain(); !is_over; poll_step += 2L * STEP_STRIDE) {
        is_stopped = is_drained = 0;
        level++;
        give_job(check_poll_with_a_stop);
        await(&is_stopped, 1);
        sde_overflow_drain();
        REQUIRE(calls == level);
        is_drained = 1;
        await(&jobs_done, jobs_given);
    }
    dismiss(worker);
    stop(set);
    ck_assert_int_gt(back_offs, 0);
}

static void
read_set(void)
{
    value_of(set);
}

static void
read_on_worker(int from, void *address, long long vector, void *context)
{
    on_worker(read_set); /* the wait has an end */
    count_call(from, address, vector, context);
}

TEST(another_threads_first_read_waits_for_a_call_under_way)
{
    pthread_t worker = spawn(do_jobs, NULL);

    init_papi_threads();
    counter = new_counter("c");
    set = armed("c", 1, read_on_worker);
    bump_once();
    dismiss(worker);
    EQ(calls, 1);
    ck_assert_int_gt(back_offs, 0);
}

/* Or the visitor could read the value that is fed to the dispatcher. */
TEST_EACH(a_dispatch_is_called_off_if_a_visit_has_come_since_it_began, 2)
{
    const struct sdei_event *profiled = new_counter("c");
    _Atomic uint32_t visits = (uint32_t)_i;
    struct sdei_dispatch dispatch = {.id = profiled->id, .latest = PERIOD + 1, .visits = &visits};

    set = set_of("c");
    profile(set, "c", PERIOD);
    OK(PAPI_start(set));
    EQ(sdei_dispatcher_run(&dispatch), !_i);
    EQ(bucket, !_i);
}

/* The stop gives up waiting for the call, as it does when the call needs libpapi's lock. */
TEST_EACH(a_call_stays_owed_if_another_thread_stops_the_set_just_after_it_is_claimed, 2)
{
    pthread_t worker = spawn(do_jobs, NULL);

    init_papi_threads();
    counter = new_counter("c");
    set = set_of("c");
    if (_i)
        profile(set, "c", 1);
    else
        arm(set, "c", 1, count_call);
    OK(PAPI_start(set));
    on_worker(bump_once);

    struct sdei_handler *handler = &atomic_load(&sdei_arms)->threshold->handler;

    REQUIRE(sdei_handler_claim_call(handler, SDEI_RUNNING));
    on_worker(stop_set);
    dismiss(worker);
    EQ(sdei_handler_make_call(handler, SDEI_RUNNING, NULL), false);
    OK(PAPI_start(set));
    sde_overflow_drain();
    EQ(_i ? bucket : calls, 1);
}

static struct sdei_event *event;
static struct sdei_entry *entry, *found[2];
static long long outputs[2];

static void
start_entry(void)
{
    entry = sdei_entry_start(event);
}

static void
start_entry_on_worker(void)
{
    on_worker(start_entry);
}

static void
read_to_first(void)
{
    found[0] = sdei_entry_to_read(event, &outputs[0], SDEI_PAPI_READ);
}

static void
read_to_second(void)
{
    found[1] = sdei_entry_to_read(event, &outputs[1], SDEI_PAPI_READ);
}

static void
check_one_has_the_entry(void)
{
    REQUIRE((found[0] == entry) != (found[1] == entry));
    REQUIRE(entry->output == &outputs[found[1] == entry]);
    sdei_entry_stop(entry);
}

TEST(of_two_first_reads_only_one_binds_an_entry)
{
    pthread_t worker = spawn(do_jobs, NULL);

    event = new_counter("c");
    intrude_everywhere(start_entry_on_worker, read_to_first, read_to_second,
                       check_one_has_the_entry);
    dismiss(worker);
}
