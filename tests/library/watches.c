/* Watches of sde.h. */
#include "harness.h"
#include "waiter.h"

static void *counter;
static struct sde_watch *watch;
static atomic_llong calls, crossings, inside, done;
static _Thread_local long long own_crossings;
static void *_Atomic last_address;

static void
count(struct sde_watch *from, uint64_t vector, uint64_t crossed, void *address, void *user)
{
    (void)from, (void)vector, (void)user;
    last_address = address;
    own_crossings += (long long)crossed;
    crossings += (long long)crossed;
    calls++;
}

static void
watch_c(int64_t every, unsigned flags, sde_watch_handler *handler)
{
    OK(sde_watch_open(&watch, &(struct sde_threshold){"L::c", every}, 1, flags, handler, NULL));
}

TEST_EACH(crossings_are_exact_on_one_thread, 2)
{
    counter = new_counter("c");
    bump(counter, 1005);
    watch_c(10, _i ? SDE_PER_THREAD : 0, count);
    bump(counter, 9);
    EQ(calls, 0);
    sde_counter_add(counter, 1);
    EQ(calls, 1);
    sde_counter_add(counter, 35);
    EQ(calls, 2);
    EQ(crossings, 4);
    sde_counter_add(counter, -20);
    bump(counter, 24);
    EQ(crossings, 4);
    bump(counter, 1);
    sde_watch_close(watch);
    bump(counter, 100);
    EQ(crossings, 5);
    EQ(total_of("libsde::overflow_calls_made"), 3);
}

static void *
count_250(void *unused)
{
    bump(counter, 250);
    EQ(own_crossings, 2);
    return unused;
}

TEST(per_thread_counts_each_thread_afresh)
{
    watch_c(100, SDE_PER_THREAD | SDE_WAIT, count);
    counter = new_counter("c");
    for (int i = 0; i < 4; i++)
        join(spawn(count_250, NULL));
    sde_watch_close(watch);
    EQ(crossings, 8);
}

static void
count_by_name(struct sde_watch *from, uint64_t vector, uint64_t crossed, void *address, void *user)
{
    size_t index;

    (void)address;
    EQ(sde_watch_indices(from, vector, &index, 1), 1);
    ck_assert_str_eq(sde_watch_name(from, index), index ? "L::b" : "L::a");
    ((long long *)user)[index] += (long long)crossed;
}

TEST(the_vector_maps_to_indices_and_names)
{
    const struct sde_threshold thresholds[] = {{"L::a", 10}, {"L::b", 25}};
    void *a = new_counter("a"), *b = new_counter("b");
    long long counts[2] = {0};

    OK(sde_watch_open(&watch, thresholds, 2, 0, count_by_name, counts));
    bump(a, 103);
    bump(b, 103);
    ck_assert_ptr_null(sde_watch_name(watch, 2));
    sde_watch_close(watch);
    EQ(counts[0], 10);
    EQ(counts[1], 4);
}

__attribute__((noinline)) static void
increment_here(bool is_inline)
{
    if (is_inline)
        sde_counter_add(counter, 1);
    else
        papi_sde_inc_counter(counter, 1);
    __asm__ volatile("");
}

TEST_EACH(the_address_lies_in_the_incrementing_function, 2)
{
    counter = new_counter("c");
    watch_c(1, SDE_PER_THREAD, count);
    for (int i = 0; i < 2; i++) {
        increment_here(_i);
        ck_assert_uint_lt((uintptr_t)last_address - (uintptr_t)increment_here, 2048);
    }
    sde_watch_close(watch);
}

static atomic_llong may_return, early_returns, laps[2];
static _Thread_local bool is_worker;

static void
linger(struct sde_watch *from, uint64_t vector, uint64_t crossed, void *address, void *user)
{
    count(from, vector, crossed, address, user);
    if (!is_worker)
        return;
    inside++;
    await(&may_return, 1);
    inside--;
}

static void *
count_until_done(void *own_laps)
{
    is_worker = true;
    for (; !done; ++*(atomic_llong *)own_laps)
        bump(counter, 50);
    return NULL;
}

static void
close_watch(void)
{
    sde_watch_close(watch);
    early_returns += inside;
}

TEST(once_closed_the_handler_is_not_running_and_never_runs)
{
    counter = new_counter("c");

    pthread_t first = spawn(count_until_done, &laps[0]), second = spawn(count_until_done, &laps[1]);

    for (int round = 0; round < 40; round++) {
        struct waiter closer;

        may_return = 0;
        watch_c(50, round % 2 ? SDE_PER_THREAD : 0, linger);
        await(&inside, 1);
        ck_assert(is_kept_waiting(&closer, close_watch));
        may_return = 1;
        join(closer.thread);
        EQ(early_returns, 0);

        long long before = calls;

        for (int i = 0; i < COUNT_OF(laps); i++)
            await(&laps[i], laps[i] + 2); /* a whole lap, which would cross the threshold */
        EQ(calls, before);
    }
    done = 1;
    join(first);
    join(second);
}

static void
meet_and_close(struct sde_watch *from, uint64_t vector, uint64_t crossed, void *address, void *user)
{
    count(from, vector, crossed, address, user);
    await(&calls, 2);
    sde_watch_close(from);
}

TEST(two_handlers_may_close_their_own_watch_at_once)
{
    counter = new_counter("c");
    watch_c(1, SDE_PER_THREAD, meet_and_close);
    bump_on_threads(counter, 1, 2);
    bump(counter, 10);
    EQ(calls, 2);
}

static void
cross_again(struct sde_watch *from, uint64_t vector, uint64_t crossed, void *address, void *user)
{
    REQUIRE(++inside == 1);
    count(from, vector, crossed, address, user);
    bump(counter, 1);
    inside--;
}

TEST(a_handler_never_runs_inside_itself)
{
    counter = new_counter("c");
    watch_c(1, 0, cross_again);
    bump(counter, 1);
    sde_watch_close(watch);
    EQ(calls, 65536);
    EQ(total_of("libsde::overflow_calls_dropped"), 1);
}

TEST(a_variable_is_polled_and_closing_reports_the_rest)
{
    static atomic_llong variable = 500;

    export_variable("c", PAPI_SDE_INSTANT, (long long *)&variable);
    watch_c(100, 0, count);
    variable += 250;
    await(&crossings, 2);
    ck_assert_ptr_null(last_address);
    variable += 50;
    sde_watch_close(watch);
    EQ(crossings, 3);
}

TEST(bad_watches_are_refused)
{
    static const struct sde_threshold refused[] = {{"L::c", 0}, {"L::c", -1},     {"L::s", 1},
                                                   {"L::h", 1}, {"L::h:MEAN", 1}, {NULL, 1}};

    counter = new_counter("c");
    OK(papi_sde_create_counting_set(library, "s", NULL));
    OK(sde_histogram_create(library, "h", NULL));
    for (int i = 0; i < COUNT_OF(refused); i++)
        EQ(sde_watch_open(&watch, (struct sde_threshold[]){{"L::c", 1}, refused[i]}, 2, 0, count,
                          NULL),
           SDE_EINVAL);
    EQ(sde_watch_open(&watch, &(struct sde_threshold){"L::c", 1}, 1, 0, NULL, NULL), SDE_EINVAL);
    EQ(sde_watch_open(&watch, refused, 65, 0, count, NULL), SDE_EINVAL);
    EQ(sde_watch_open(&watch, &(struct sde_threshold){"L::x", 1}, 1, 0, count, NULL), SDE_ENOEVNT);
    bump(counter, 5);
    ck_assert_ptr_null(watch);
    EQ(calls, 0);
}

TEST_EACH(a_decrement_crosses_no_huge_threshold, 9)
{
    static const int64_t thresholds[] = {INT64_MAX, INT64_MAX - 1, INT64_C(3) << 61};
    static atomic_llong variable, crossed;
    int64_t every = thresholds[_i % 3];
    bool is_polled = _i / 3 == 2;
    void *created = is_polled ? NULL : new_counter("e");
    const int64_t steps[] = {-1, -2, -(INT64_C(1) << 62), every};

    if (is_polled)
        export_variable("e", PAPI_SDE_DELTA, (long long *)&variable);
    for (int i = 0; i < COUNT_OF(steps); i++) {
        struct sde_watch *huge =
            watch_of("L::e", every, _i / 3 == 1 ? SDE_PER_THREAD : 0, &crossed);

        OK(papi_sde_inc_counter(created, steps[i]));
        variable += steps[i];
        sde_watch_close(huge); /* which takes a last look at a polled event */
        EQ(crossed, steps[i] > 0);
    }
}
