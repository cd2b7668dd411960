/* Large numbers of groups, watches and threads. Costs are counted in instructions, not timed. */
#include <limits.h>

#include "harness.h"
#include "stepper.h"

enum {
    GROUPS = 50000,
    WATCHES = 300,
};

static void *counter;
static int groups;
static struct sde_watch *watches[WATCHES];
static atomic_llong crossings[WATCHES];

static const char *
group_name(const char *prefix, int number)
{
    static char name[32];

    snprintf(name, sizeof name, "%sg%05d", prefix, number);
    return name;
}

static void
add_group(void)
{
    REQUIRE(!papi_sde_add_counter_to_group(library, "c", group_name("", groups++), PAPI_SDE_SUM));
}

TEST_EACH(many_groups_may_share_a_member, 2)
{
    counter = new_counter("c");
    while (groups < GROUPS)
        add_group();
    bump(counter, 3);
    for (int i = 0; i < GROUPS; i += 499)
        EQ(total_of(group_name("L::", i)), 3);

    struct sde_reader *reader = reader_of(group_name("L::", GROUPS - 1), SDE_FROM_BEGINNING);

    OK(_i ? papi_sde_shutdown(library) : papi_sde_unregister_counter(library, "c"));
    EQ(integer_of(reader), _i ? 3 : 0);
    sde_reader_close(reader);
}

static void
open_watches(int count, int lowest_threshold)
{
    for (int i = 0; i < count; i++) {
        crossings[i] = 0;
        watches[i] = watch_of("L::c", lowest_threshold + i, SDE_PER_THREAD, &crossings[i]);
    }
}

static void *
count_in_uneven_steps(void *unused)
{
    for (int round = 0; round < 20; round++) {
        bump(counter, 50);
        papi_sde_inc_counter(counter, -30);
        papi_sde_inc_counter(counter, 230);
    }
    return unused;
}

TEST(each_of_many_per_thread_watches_gets_its_crossings)
{
    pthread_t threads[3];

    counter = new_counter("c");
    open_watches(WATCHES, 100);
    count_in_uneven_steps(NULL);
    for (int i = 0; i < WATCHES; i += 2)
        sde_watch_close(watches[i]);
    for (int i = 0; i < COUNT_OF(threads); i++)
        threads[i] = spawn(count_in_uneven_steps, NULL);
    count_in_uneven_steps(NULL);
    for (int i = 0; i < COUNT_OF(threads); i++)
        join(threads[i]);
    for (int i = 0; i < WATCHES; i++) {
        int every = 100 + i;

        EQ(crossings[i], i % 2 ? 10000 / every + 3 * (5000 / every) : 5000 / every);
        sde_watch_close(i % 2 ? watches[i] : NULL);
    }
}

#if CAN_STEP

/* The least of a few tries, since any one of them may have to enlarge a table. */
static long
least_cost(long (*measure)(void (*)(void)), void (*operation)(void))
{
    long least = LONG_MAX;

    for (int i = 0; i < 3; i++) {
        long cost = measure(operation);

        least = cost < least ? cost : least;
    }
    return least;
}

TEST(joining_a_group_costs_the_same_however_many_the_member_is_in)
{
    counter = new_counter("c");
    while (groups < 50)
        add_group();

    long among_few = least_cost(count_instructions, add_group);

    while (groups < GROUPS)
        add_group();

    long among_many = least_cost(count_instructions, add_group);

    ck_assert_int_lt(among_many, 2 * among_few);
}

static void
bump_once(void)
{
    bump(counter, 1);
}

/* From the 1,000th on, each increment crosses the threshold of one watch. */
static long
cost_of_a_crossing(int count)
{
    open_watches(count, 1000);
    bump(counter, 1000);

    long cost = least_cost(count_instructions, bump_once);

    for (int i = 0; i < count; i++) {
        EQ(crossings[i], i <= 3);
        sde_watch_close(watches[i]);
    }
    return cost;
}

TEST(a_crossing_costs_little_more_among_many_per_thread_watches)
{
    counter = new_counter("c");

    long among_few = cost_of_a_crossing(WATCHES / 10), among_many = cost_of_a_crossing(WATCHES);

    ck_assert_int_lt(among_many, 2 * among_few);
}

static pthread_rwlock_t exit_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_t live_threads[300];
static atomic_llong live_count, first_cost;

static void *
count_and_stay(void *measured)
{
    if (measured)
        first_cost = count_instructions(*(void (**)(void))measured);
    else
        bump_once();
    live_count++;
    pthread_rwlock_rdlock(&exit_lock);
    pthread_rwlock_unlock(&exit_lock);
    return NULL;
}

static long
cost_on_a_new_thread(void (*operation)(void))
{
    long long index = live_count;

    live_threads[index] = spawn(count_and_stay, &operation);
    await(&live_count, index + 1);
    return first_cost;
}

TEST(a_first_increment_costs_the_same_among_many_threads)
{
    const int crowd = COUNT_OF(live_threads) - 3;

    counter = new_counter("c");
    pthread_rwlock_wrlock(&exit_lock);

    long among_few = least_cost(cost_on_a_new_thread, bump_once);

    for (long long i = live_count; i < crowd; i++)
        live_threads[i] = spawn(count_and_stay, NULL);
    await(&live_count, crowd);

    long among_many = least_cost(cost_on_a_new_thread, bump_once);

    pthread_rwlock_unlock(&exit_lock);
    for (int i = 0; i < COUNT_OF(live_threads); i++)
        join(live_threads[i]);
    EQ(total_of("L::c"), COUNT_OF(live_threads));
    ck_assert_int_lt(among_many, 2 * among_few);
}

#endif
