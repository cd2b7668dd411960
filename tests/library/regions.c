/* Regions of sde.h, read through libsde's readers and through PAPI. */
#include <setjmp.h>
#include <time.h>

#include "papi_sets.h"

enum {
    PAUSE = 2 * 1000 * 1000,
};

static struct sde_region *
new_region(const char *name)
{
    struct sde_region *region;

    OK(sde_region_create(library, name, &region));
    return region;
}

static long long
now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void
pause_briefly(void)
{
    for (long long end = now() + PAUSE; now() < end;)
        continue;
}

static void
enter(struct sde_region *region, int times)
{
    for (int i = 0; i < times; i++) {
        sde_region_begin(region);
        sde_region_end(region);
    }
}

static void
enter_slowly(struct sde_region *region)
{
    sde_region_begin(region);
    pause_briefly();
    sde_region_end(region);
}

static long long
errors(void)
{
    return total_of("libsde::region_errors");
}

TEST(count_and_time_are_delta_in_papi_and_the_longest_is_not)
{
    struct sde_region *region = new_region("r");

    enter_slowly(region);

    long long first = total_of("L::r:TIME");
    int set = set_of("r:CNT");
    long long values[4];

    OK(PAPI_add_event(set, code_of("r:TIME")));
    OK(PAPI_add_event(set, code_of("r:MAX")));
    OK(PAPI_add_event(set, code_of("r")));
    OK(PAPI_start(set));
    OK(PAPI_read(set, values));
    ck_assert(values[0] == 0 && values[1] == 0 && values[2] == first && values[3] == 0);

    long long start = now();

    enter_slowly(region);
    enter(region, 9);

    long long elapsed = now() - start;

    OK(PAPI_stop(set, values));
    ck_assert(values[0] == 10 && values[3] == 10);
    ck_assert(values[1] >= PAUSE && values[1] <= elapsed);
    EQ(total_of("L::r:TIME"), first + values[1]);
    EQ(errors(), 0);
}

TEST(a_threshold_on_the_count_is_exact)
{
    struct sde_region *region = new_region("r");
    atomic_llong crossings = 0;

    armed("r:CNT", 10, count_call);
    watch_of("L::r:CNT", 7, 0, &crossings);
    enter(region, 29);
    EQ(calls, 2);
    enter(region, 1);
    EQ(calls, 3);
    EQ(crossings, 4);
}

static void *
enter_many_times(void *region)
{
    enter(region, 5000);
    enter_slowly(region);
    return NULL;
}

TEST(threads_add_up_and_can_be_read_alone)
{
    struct sde_region *region = new_region("r");
    struct sde_reader *own = reader_of("L::r:CNT:THREAD", 0);
    pthread_t threads[4];

    for (int i = 0; i < 4; i++)
        threads[i] = spawn(enter_many_times, region);
    enter(region, 3);
    for (int i = 0; i < 4; i++)
        join(threads[i]);
    EQ(total_of("L::r:CNT"), 4 * 5001 + 3);
    EQ(integer_of(own), 3);
    ck_assert_int_ge(total_of("L::r:TIME"), 4LL * PAUSE);
}

/* With one outermost entry, the longest is that one, and so is all the time. */
TEST_EACH(recursion_of_any_depth_counts_time_once, 4)
{
    const int depth = (int[]){2, 127, 128, 5000}[_i];
    struct sde_region *outer = new_region("outer"), *pair[] = {new_region("a"), new_region("b")};

    sde_region_begin(outer);
    for (int i = 0; i < 2 * depth; i++)
        sde_region_begin(pair[i % 2]);
    enter_slowly(pair[0]);
    for (int i = 2 * depth; i-- > 0;)
        sde_region_end(pair[i % 2]);
    sde_region_end(outer);
    EQ(total_of("L::a:CNT"), depth + 1);
    EQ(total_of("L::b:CNT"), depth);
    EQ(total_of("L::a:TIME"), total_of("L::a:MAX"));
    EQ(total_of("L::b:TIME"), total_of("L::b:MAX"));
    ck_assert_int_ge(total_of("L::b:TIME"), PAUSE);
    ck_assert_int_ge(total_of("L::outer:TIME"), total_of("L::a:TIME"));
    EQ(errors() > 0, 2 * depth + 2 > 256);
}

TEST(more_regions_than_fit_on_the_stack_leave_the_rest_whole)
{
    struct sde_region *regions[260];
    char name[16];

    for (int i = 0; i < COUNT_OF(regions); i++) {
        sprintf(name, "r%d", i);
        sde_region_begin(regions[i] = new_region(name));
    }
    EQ(errors(), 4);
    for (int i = COUNT_OF(regions); i-- > 0;)
        sde_region_end(regions[i]);
    EQ(total_of("L::r0:CNT") + total_of("L::r255:CNT"), 2);
    EQ(total_of("L::r256:CNT"), 0);
}

TEST(an_end_without_a_begin_is_only_an_error)
{
    struct sde_region *outer = new_region("outer"), *stray = new_region("stray");

    sde_region_end(stray);
    sde_region_begin(outer);
    sde_region_end(stray);
    sde_region_end(outer);
    EQ(errors(), 2);
    EQ(total_of("L::stray:CNT") + total_of("L::stray:TIME"), 0);
    EQ(total_of("L::outer:CNT"), 1);
}

static void
jump_out_of(struct sde_region *region)
{
    jmp_buf place;

    if (!setjmp(place)) {
        sde_region_begin(region);
        longjmp(place, 1);
    }
}

TEST(an_end_drops_what_a_longjmp_left_inside_it)
{
    struct sde_region *outer = new_region("outer"), *inner = new_region("inner");

    sde_region_begin(outer);
    jump_out_of(inner);
    sde_region_end(outer);
    EQ(errors(), 1);
    EQ(total_of("L::outer:CNT"), 1);
    EQ(total_of("L::inner:CNT"), 0);
}

TEST(entries_that_are_never_ended_do_not_stop_later_ones)
{
    struct sde_region *region = new_region("r"), *other = new_region("other");

    for (int i = 0; i < 1000; i++)
        jump_out_of(region);
    enter_slowly(region);
    enter_slowly(other);
    EQ(total_of("L::r:CNT") + total_of("L::other:CNT"), 2);
    ck_assert_int_ge(total_of("L::r:TIME"), PAUSE);
    ck_assert_int_ge(total_of("L::other:TIME"), PAUSE);
    ck_assert_int_gt(errors(), 0);
}

static void *
begin_only(void *region)
{
    sde_region_begin(region);
    return NULL;
}

static void *
end_only(void *region)
{
    sde_region_end(region);
    return NULL;
}

TEST(a_thread_does_not_inherit_the_open_entries_of_one_that_exited)
{
    struct sde_region *region = new_region("r");

    join(spawn(begin_only, region));
    EQ(errors(), 1);
    join(spawn(end_only, region));
    EQ(errors(), 2);
    EQ(total_of("L::r:CNT"), 0);
}

static struct sde_region *forked;
static long long before_fork;

static void
end_in_child(void)
{
    sde_region_end(forked);
    REQUIRE(total_of("L::r:CNT") == 1 && total_of("L::r:TIME") <= now() - before_fork);
}

TEST(a_child_times_an_inherited_entry_from_the_fork)
{
    sde_region_begin(forked = new_region("r"));
    for (int i = 0; i < 20; i++)
        pause_briefly();
    before_fork = now();
    EQ(in_child(end_in_child), 0);
    sde_region_end(forked);
    ck_assert_int_ge(total_of("L::r:TIME"), 20LL * PAUSE);
}

TEST(an_entry_that_straddles_a_disabling_is_left_out_and_is_no_error)
{
    struct sde_region *region = new_region("r");

    sde_region_begin(region);
    OK(papi_sde_disable(library));
    sde_region_end(region);
    sde_region_begin(region);
    OK(papi_sde_enable(library));
    sde_region_end(region);
    EQ(total_of("L::r:CNT") + total_of("L::r:TIME") + errors(), 0);
}

TEST(a_revival_carries_the_counts_on_and_forgets_the_longest)
{
    struct sde_region *region = new_region("r");
    struct sde_reader *reader = reader_of("L::r:CNT", 0);

    enter_slowly(region);
    OK(papi_sde_unregister_counter(library, "r"));
    ck_assert(!sde_event_is_live(sde_event_find("L::r:TIME")));
    enter(region, 5);
    EQ(integer_of(reader), 1);
    ck_assert_ptr_eq(new_region("r"), region);
    EQ(total_of("L::r:MAX"), 0);
    enter(region, 2);
    EQ(integer_of(reader), 3);
    EQ(errors(), 0);
}

TEST(discovery_and_bad_handles)
{
    void *counter = new_counter("c"), *taken = new_counter("r:TIME");
    struct sde_region *region = new_region("r");
    const struct sde_event *count = sde_event_find("L::r:CNT");

    EQ(sde_event_kind(sde_event_find("L::r")), SDE_KIND_REGION);
    EQ(sde_event_kind(count), SDE_KIND_MODIFIER);
    EQ(sde_event_mode(count), PAPI_SDE_DELTA);
    ck_assert_ptr_eq(sde_event_parent(count), sde_event_find("L::r"));
    ck_assert_str_eq(sde_event_unit(sde_event_find("L::r:MAX")), "ns");
    EQ(sde_set_aggregation(library, "r", SDE_AGGREGATE_MAX), SDE_EINVAL);
    OK(sde_region_create(library, "unheld", NULL));
    enter(NULL, 1);
    enter(counter, 1);
    enter_slowly(region);
    bump(taken, 1);
    EQ(total_of("L::c"), 0);
    EQ(total_of("L::r:TIME"), 1);
    EQ(total_of("L::r:CNT"), 1);
}

TEST_EACH(an_end_drops_any_number_of_left_over_entries, 2)
{
    struct sde_region *region = new_region("r"), *guard = new_region("guard"),
                      *other = new_region("o");

    sde_region_begin(region);
    sde_region_begin(guard);
    for (int i = 0; i < 1000; i++)
        jump_out_of(_i && i % 2 ? other : region);
    sde_region_end(guard);
    pause_briefly();
    sde_region_end(region);
    EQ(total_of("L::r:CNT"), 1);
    ck_assert_int_ge(total_of("L::r:TIME"), PAUSE);
    EQ(errors(), 1000);
}
