/* What sde.h adds, seen through PAPI or beside it. */
#include "papi_sets.h"

static void *counter;
static atomic_llong crossings;
static void *address_in_handler;

static void
count_crossings(struct sde_watch *watch, uint64_t vector, uint64_t crossed, void *address,
                void *user)
{
    (void)watch, (void)vector, (void)address, (void)user;
    crossings += (long long)crossed;
}

TEST(a_process_wide_watch_and_an_armed_set_are_both_exact)
{
    struct sde_watch *watch;

    counter = new_counter("c");

    int set = armed("c", 777, count_call);

    OK(sde_watch_open(&watch, &(struct sde_threshold){"L::c", 1000}, 1, 0, count_crossings, NULL));
    bump_on_threads(counter, 250333, 4);
    EQ(crossings, 1001332 / 1000);
    EQ(stop(set), 1001332);
    EQ(calls, 1001332 / 777);
    sde_watch_close(watch);
}

TEST(accum_of_a_view_adds_up)
{
    static double t = 40;
    int set = started("t:MILLI");
    long long sum = 0;

    EQ(value_of(set), -1);
    OK(papi_sde_register_counter(library, "t", PAPI_SDE_DELTA, PAPI_SDE_double, &t));
    OK(PAPI_reset(set));
    for (int i = 0; i < 3; i++) {
        t += 1.25;
        OK(PAPI_accum(set, &sum));
    }
    EQ(sum, 3750);
}

TEST(quantiles_and_histograms_read_by_value)
{
    struct sde_histogram *histogram;
    void *recorder;

    OK(papi_sde_create_recorder(library, "r", sizeof(double), papi_sde_compare_double, &recorder));
    OK(sde_histogram_create(library, "h", &histogram));
    EQ(read_once("r:MED:INT"), 0);
    for (int i = 1; i <= 100; i++) {
        OK(papi_sde_record(recorder, sizeof(double), &(double){i / 4.0}));
        OK(sde_histogram_record(histogram, i));
    }
    EQ(read_once("r:MED:INT"), 13);
    EQ(read_once("r:MAX:MILLI"), 25000);
    EQ(read_once("h:P90"), 91);
    EQ(read_once("h:MEAN"), 51);
    EQ(read_once("h:MEAN:MILLI"), 50500);
    EQ(read_once("h"), 0);
}

static void
note_address(int set, void *address, long long vector, void *context)
{
    address_in_handler = sde_overflow_address();
    count_call(set, address, vector, context);
}

TEST(a_papi_handler_can_ask_for_the_increments_address)
{
    counter = new_counter("c");
    armed("c", 10, note_address);
    bump(counter, 10);
    ck_assert_uint_lt((uintptr_t)address_in_handler - (uintptr_t)bump, 512);
    ck_assert_ptr_null(sde_overflow_address());
}

TEST(strict_mode_refuses_unregistered_names)
{
    int code;

    setenv("SDE_STRICT", "1", 1);
    new_counter("c");
    code_of("c:MILLI");
    EQ(PAPI_event_name_to_code("sde:::L::typo", &code), PAPI_ENOEVNT);
    EQ(PAPI_event_name_to_code("sde:::L::typo:INT", &code), PAPI_ENOEVNT);
}

static void
ask_and_exit(void)
{
    code_of("typo");
    code_of("late");
    new_counter("late");
    _sde_be_verbose = 1;
    exit(0);
}

TEST(verbose_mode_reports_unanswered_names_at_exit)
{
    capture_stderr();
    in_child(ask_and_exit);
    ck_assert_str_eq(captured_stderr(),
                     "libsde: exit(L::typo): was asked for, but never registered\n");
}

TEST(self_counters_account_for_every_call)
{
    counter = new_counter("c");

    int set = armed("c", 1, count_call);

    papi_sde_inc_counter(counter, 70000);
    bump_on_threads(counter, 5, 1);
    EQ(total_of("libsde::overflow_calls_made"), 65536);
    EQ(total_of("libsde::overflow_calls_dropped"), 70000 - 65536);
    EQ(total_of("libsde::overflow_calls_owed"), 5);
    stop(set);
    EQ(total_of("libsde::overflow_calls_owed"), 0);
}
