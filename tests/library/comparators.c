/* A recorder's comparator is the host's code, so it runs with no lock of libsde's held. */
#include "exercise.h"
#include "papi_sets.h"
#include "waiter.h"

static void *recorder;
static int set;
static void (*_Atomic at_next_comparison)(void);
static atomic_llong is_comparing, may_return, early_returns;

static int
compare(const void *left, const void *right)
{
    void (*action)(void) = atomic_exchange(&at_next_comparison, NULL);

    if (action)
        action();
    return *(const int *)left - *(const int *)right;
}

static void
record(int element)
{
    REQUIRE(papi_sde_record(recorder, sizeof element, &element) == SDE_OK);
}

static int
read_median(void)
{
    int *element = as_pointer(value_of(set)), median = element ? *element : -1;

    free(element);
    return median;
}

/* Reads the median of 0 to 100, with the comparator doing `action` in the middle of the sort. */
static int
median_with(void (*action)(void))
{
    OK(papi_sde_create_recorder(library, "r", sizeof(int), compare, &recorder));
    set = started("r:MED");
    for (int i = 0; i <= 100; i++)
        record(i * 37 % 101);
    at_next_comparison = action;

    int median = read_median();

    ck_assert(!at_next_comparison);
    return median;
}

static void
use_other_events(void)
{
    use_everything("InComparator");
}

static void
record_the_median_again(void)
{
    record(50);
    REQUIRE(total_of("L::r:CNT") == 102);
}

static void
read_the_same_recorder(void)
{
    REQUIRE(read_median() == 50);
}

TEST_EACH(a_comparator_may_call_libsde, 3)
{
    static void (*const actions[])(void) = {use_other_events, record_the_median_again,
                                            read_the_same_recorder};

    EQ(median_with(actions[_i]), 50);
    EQ(read_median(), 50);
}

static void
start_afresh(void)
{
    REQUIRE(papi_sde_reset_recorder(recorder) == SDE_OK);
    record(7);
}

TEST(a_sort_that_a_reset_overtook_does_not_bring_old_elements_back)
{
    int overtaken = median_with(start_afresh);

    ck_assert(overtaken == 50 || overtaken == 7);
    EQ(read_median(), 7);
    EQ(total_of("L::r:CNT"), 1);
}

static void
stay_in_comparator(void)
{
    is_comparing = 1;
    await(&may_return, 1);
    is_comparing = 0;
}

static void *
sort_slowly(void *unused)
{
    median_with(stay_in_comparator);
    return unused;
}

TEST(other_threads_do_not_wait_for_a_comparator)
{
    pthread_t sorter = spawn(sort_slowly, NULL);

    await(&is_comparing, 1);
    record_the_median_again();
    use_other_events();
    start_afresh();
    EQ(total_of("L::r:CNT"), 1);
    may_return = 1;
    join(sorter);
}

static void
unregister(void)
{
    REQUIRE(papi_sde_unregister_counter(library, "r") == SDE_OK);
    early_returns += is_comparing;
}

static void
shut_down(void)
{
    REQUIRE(papi_sde_shutdown(library) == SDE_OK);
    early_returns += is_comparing;
}

TEST_EACH(removal_waits_for_a_running_comparator, 2)
{
    struct waiter remover;
    pthread_t sorter = spawn(sort_slowly, NULL);

    await(&is_comparing, 1);
    ck_assert(is_kept_waiting(&remover, _i ? shut_down : unregister));
    use_other_events(); /* so it waits without a lock too */
    may_return = 1;
    join(sorter);
    join(remover.thread);
    EQ(early_returns, 0);
}
