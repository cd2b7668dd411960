/* Calls of the public interface, with a rival at every instruction. */
#include <setjmp.h>
#include <stdio.h>

#include "everywhere.h"
#include "waiter.h"

static void *counter;
static struct sde_reader *reader;
static long long seen;

static void
read_value(void)
{
    seen = integer_of(reader);
}

static void
take(void)
{
    struct sde_value value;

    REQUIRE(sde_reader_take(reader, &value) == SDE_OK);
}

static void
add_five(void)
{
    papi_sde_inc_counter(counter, 5);
}

/* Before the rival, between its two steps, or after it. */
static void
check_value_was_once_true(void)
{
    REQUIRE(seen == 5 || seen == 15 || seen == 0);
}

static void
add_ten_and_reset(void)
{
    papi_sde_inc_counter(counter, 10);
    REQUIRE(papi_sde_reset_counter(counter) == SDE_OK);
}

TEST_EACH(a_read_that_a_reset_overtakes_gives_a_value_that_was_true, 2)
{
    OK(papi_sde_create_counter(library, "c", _i ? PAPI_SDE_DELTA : PAPI_SDE_INSTANT, &counter));
    reader = reader_of("L::c", 0);
    intrude_everywhere(add_five, read_value, add_ten_and_reset, check_value_was_once_true);
    sde_reader_close(reader);
}

static void
add_ten_and_take(void)
{
    papi_sde_inc_counter(counter, 10);
    take();
}

TEST_EACH(a_read_that_a_take_overtakes_gives_a_value_that_was_true, 2)
{
    counter = new_counter("c");
    OK(papi_sde_add_counter_to_group(library, "c", "g", PAPI_SDE_SUM));
    reader = reader_of(_i ? "L::g" : "L::c", 0);
    intrude_everywhere(add_five, read_value, add_ten_and_take, check_value_was_once_true);
    sde_reader_close(reader);
}

static char group[32];

static void
join_group(const char *member)
{
    REQUIRE(papi_sde_add_counter_to_group(library, member, group, PAPI_SDE_SUM) == SDE_OK);
}

/* It reads as 5, and as 105 if the reader's baseline is lost. */
static void
open_new_group(void)
{
    static int groups;
    char name[sizeof group + 3];

    snprintf(group, sizeof group, "g%d", groups++);
    snprintf(name, sizeof name, "L::%s", group);
    join_group("c");
    papi_sde_inc_counter(counter, 100);
    sde_reader_close(reader);
    reader = reader_of(name, 0);
    add_five();
}

static void
remove_group(void)
{
    REQUIRE(papi_sde_unregister_counter(library, group) == SDE_OK);
}

static void
check_five(void)
{
    REQUIRE(seen == 5);
}

TEST(a_group_keeps_its_value_in_a_read_that_its_removal_overtakes)
{
    counter = new_counter("c");
    intrude_everywhere(open_new_group, read_value, remove_group, check_five);
    sde_reader_close(reader);
}

/* With "c", these are more than a reader's first table of members holds. */
static const char *const idle_members[] = {"0", "1", "2", "3", "4",  "5",
                                           "6", "7", "8", "9", "10", "11"};
static struct sde_reader *other_reader;

/* The other reader would be given the memory of the outgrown table, if that were free. */
static void
outgrow_table(void)
{
    for (int i = 0; i < COUNT_OF(idle_members); i++)
        join_group(idle_members[i]);
    take();
    other_reader = reader_of("L::other", 0);
}

static void
check_baseline_was_found(void)
{
    REQUIRE(seen == 5 || seen == 0);
    sde_reader_close(other_reader);
}

TEST(a_read_finds_its_baselines_while_a_take_makes_room_for_more)
{
    counter = new_counter("c");
    for (int i = 0; i < COUNT_OF(idle_members); i++)
        new_counter(idle_members[i]);
    OK(papi_sde_add_counter_to_group(library, idle_members[0], "other", PAPI_SDE_SUM));
    intrude_everywhere(open_new_group, read_value, outgrow_table, check_baseline_was_found);
    sde_reader_close(reader);
}

static struct sde_histogram *histogram;
static int64_t extreme = 1000000, direction;

static void
move_extreme(void)
{
    extreme += 2 * direction;
}

static void
record_next_to_extreme(void)
{
    sde_histogram_record(histogram, extreme - direction);
}

static void
record_extreme(void)
{
    sde_histogram_record(histogram, extreme);
}

static void
check_extreme(void)
{
    REQUIRE(integer_of(reader) == extreme);
}

TEST_EACH(a_histogram_keeps_the_extreme_that_a_signal_handler_records, 2)
{
    direction = _i ? 1 : -1;
    OK(sde_histogram_create(library, "h", &histogram));
    reader = reader_of(_i ? "L::h:MAX" : "L::h:MIN", 0);
    record_extreme();
    intrude_everywhere(move_extreme, record_next_to_extreme, record_extreme, check_extreme);
    sde_reader_close(reader);
}

static struct sde_watch *watch;
static unsigned watch_flags;
static atomic_llong old_crossings, new_crossings;
static struct waiter replacer;

static void
watch_next_five(void)
{
    watch = watch_of("L::c", 6, watch_flags, &old_crossings);
    bump(counter, 1);
}

static void
replace_watch(void)
{
    sde_watch_close(watch);
    watch = watch_of("L::c", 1000, watch_flags, &new_crossings);
}

/* The close may have to wait for the stopped increment, which then goes on. */
static void
replace_watch_on_another_thread(void)
{
    is_kept_waiting(&replacer, replace_watch);
}

static void
check_new_watch_is_silent(void)
{
    join(replacer.thread);
    sde_watch_close(watch);
    REQUIRE(new_crossings == 0);
}

TEST_EACH(a_crossing_in_flight_does_not_go_to_the_next_watch, 2)
{
    counter = new_counter("c");
    watch_flags = _i ? SDE_PER_THREAD : 0;
    watch_next_five();
    add_five(); /* so that the accounts have their cells */
    sde_watch_close(watch);
    intrude_everywhere(watch_next_five, add_five, replace_watch_on_another_thread,
                       check_new_watch_is_silent);
    sde_watch_close(watch);
    ck_assert_int_gt(old_crossings, 2);
}

static void
watch_each_five(void)
{
    watch = watch_of("L::c", 5, SDE_PER_THREAD, &new_crossings);
}

/* The first watch sends every increment to the slow path, where it looks for new watches. */
TEST(an_increment_during_a_watchs_opening_does_not_skip_it_for_good)
{
    counter = new_counter("c");

    struct sde_watch *first = watch_of("L::c", 1, SDE_PER_THREAD, &old_crossings);

    add_five();
    intrude_at_every_state(watch_each_five, add_five);
    new_crossings = 0;
    add_five();
    EQ(new_crossings, 1);
    sde_watch_close(watch);
    sde_watch_close(first);
}

static pthread_key_t late_key;
static atomic_llong stage;
static bool counts_before_successor;

/* It runs after libsde's destructor, which has given this thread's record up. */
static void
count_late(void *unused)
{
    (void)unused;
    bump(counter, counts_before_successor);
    stage = 1;
    await(&stage, 2);
    bump(counter, 10);
    stage = 3;
}

static void *
count_and_exit(void *unused)
{
    bump(counter, 1);
    pthread_setspecific(late_key, &late_key);
    return unused;
}

static void *
succeed(void *unused)
{
    reader = reader_of("L::c:THREAD", 0);
    bump(counter, 1);
    stage = 2;
    await(&stage, 3);
    read_value();
    sde_reader_close(reader);
    return unused;
}

TEST_EACH(a_late_destructor_shares_no_record_with_a_new_thread, 2)
{
    counter = new_counter("c");
    counts_before_successor = _i;
    OK(pthread_key_create(&late_key, count_late));

    pthread_t leaver = spawn(count_and_exit, NULL);

    await(&stage, 1);
    join(spawn(succeed, NULL));
    join(leaver);
    EQ(seen, 1);
    EQ(total_of("L::c"), 12 + _i);
}

/* ---- Regions ---- */

enum {
    MOST_NESTED = 256,
};

static struct sde_region *region, *outer_region;
static struct sde_reader *entries, *times, *errors;
static bool is_end_stepped;
static int enclosing; /* entries of the region that are open around the stepped one */
static long long round_start, time_in_handler;

static long long
take_from(struct sde_reader *from)
{
    struct sde_value value;

    REQUIRE(sde_reader_take(from, &value) == SDE_OK);
    return value.integer;
}

/* The first entries allocate, with signals blocked, so those are not stepped. */
static void
create_regions(void)
{
    OK(sde_region_create(library, "r", &region));
    OK(sde_region_create(library, "outer", &outer_region));
    pass_through(region);
    pass_through(outer_region);
    entries = reader_of("L::r:CNT", 0);
    times = reader_of("L::r:TIME", 0);
    errors = reader_of("libsde::region_errors", 0);
}

static void
close_region_readers(void)
{
    sde_reader_close(entries);
    sde_reader_close(times);
    sde_reader_close(errors);
}

static void
repeat(void (*call)(struct sde_region *), int count)
{
    while (count-- > 0)
        call(region);
}

static void
open_entries(void)
{
    round_start = clock_now();
    repeat(sde_region_begin, enclosing + is_end_stepped);
}

static void
begin_or_end(void)
{
    (is_end_stepped ? sde_region_end : sde_region_begin)(region);
}

/* It stays for most of the round, so that its time cannot be lost or doubled unnoticed. */
static void
enter_in_handler(void)
{
    repeat(sde_region_begin, 2);

    long long start = clock_now();

    do
        time_in_handler = clock_now() - start;
    while (time_in_handler < start - round_start && time_in_handler < 1000000);
    pass_through(outer_region);
    repeat(sde_region_end, 2);
}

/* An enclosing entry's end would make up for a wrong time, so that is looked at before too. */
static void
check_entries_and_time(void)
{
    bool has_room = enclosing + 4 <= MOST_NESTED;

    repeat(sde_region_end, !is_end_stepped);

    long long time = integer_of(times);

    REQUIRE(time <= clock_now() - round_start && time >= (has_room ? time_in_handler : 0));
    repeat(sde_region_end, enclosing);
    time = take_from(times);
    REQUIRE(time <= clock_now() - round_start && time >= time_in_handler);
    REQUIRE(take_from(entries) == enclosing + 3);
    REQUIRE((take_from(errors) == 0) == has_room);
}

/* In the first two cases, the stepped entry has the last frame of the thread's stack. Only those
 * are worth the time that AddressSanitizer takes. */
TEST_EACH(a_handler_may_make_entries_anywhere_in_a_begin_or_end, STEP_STRIDE > 1 ? 2 : 6)
{
    is_end_stepped = _i % 2;
    enclosing = (int[]){MOST_NESTED - 1, 1, 0}[_i / 2];
    create_regions();
    intrude_everywhere(open_entries, begin_or_end, enter_in_handler, check_entries_and_time);
    close_region_readers();
}

static sigjmp_buf way_out;

static void
jump_out(void)
{
    siglongjmp(way_out, 1);
}

static bool
is_abandoned_at(long step)
{
    if (sigsetjmp(way_out, 1))
        return true;
    return intrude_at(step, begin_or_end, jump_out);
}

/* An entry of another region is counted on a full stack only if room is made for it. That is not
 * done while a begin or end seems to be in progress. */
static void
check_stack_is_as_new(struct sde_reader *outer_entries)
{
    sde_region_end(region);
    REQUIRE(take_from(errors) == 1 && take_from(entries) == 0);
    repeat(sde_region_begin, MOST_NESTED);
    pass_through(outer_region);
    repeat(sde_region_end, MOST_NESTED);
    REQUIRE(take_from(entries) == MOST_NESTED && take_from(outer_entries) == 1);
    take_from(errors);
}

/* The abandoned entry may be counted, or be an error, or leave no trace. */
TEST_EACH(a_handler_may_jump_out_of_a_begin_or_end_anywhere, 2)
{
    long long all_counted = 0, all_errors = 0;

    is_end_stepped = _i;
    create_regions();

    struct sde_reader *outer_entries = reader_of("L::outer:CNT", 0);

    for (long step = 0, is_abandoned = true; is_abandoned; step += STEP_STRIDE) {
        sde_region_begin(outer_region);
        open_entries();
        is_abandoned = is_abandoned_at(step);
        sde_region_end(outer_region);

        long long counted = take_from(entries), wrong = take_from(errors), time = take_from(times);

        REQUIRE(take_from(outer_entries) == 1 && counted <= is_end_stepped && counted + wrong <= 1);
        REQUIRE(time >= 0 && time <= (is_end_stepped ? clock_now() - round_start : 0));
        all_counted += counted;
        all_errors += wrong;
        check_stack_is_as_new(outer_entries);
        take_from(times);
    }
    EQ(all_counted > 0, is_end_stepped);
    ck_assert_int_gt(all_errors, 0);
    sde_reader_close(outer_entries);
    close_region_readers();
}

/* ---- Families ---- */

static struct sde_family *family;
static void *own_member, *rivals_member;
static const char *rivals_value;
static struct waiter rival;
static bool has_rival_waited;

static void
look_up(void)
{
    own_member = sde_family_counter(family, "a");
}

static void
look_up_as_rival(void)
{
    rivals_member = sde_family_counter(family, rivals_value);
}

static void
look_up_on_another_thread(void)
{
    has_rival_waited = is_kept_waiting(&rival, look_up_as_rival);
}

static long long
total_of_member(const char *value)
{
    char name[sizeof group + 16];

    snprintf(name, sizeof name, "L::%s{%s}", group, value);
    return sde_event_is_live(sde_event_find(name)) ? total_of(name) : 0;
}

/* Two threads that want one value must share its member, though the shared one is at hand. Of two
 * values, only one may have the place. The race is decided once the stepped thread has the lock. */
TEST_EACH(a_lookup_may_be_overtaken_for_the_last_place, 2)
{
    bool is_same_value = _i;
    long step = 0;

    rivals_value = is_same_value ? "a" : "b";
    for (; step <= 10 || !has_rival_waited; step += STEP_STRIDE * STEP_STRIDE) {
        snprintf(group, sizeof group, "%ld", step);
        REQUIRE(!sde_family_create(library, group, "key", &family));
        REQUIRE(!sde_family_set_limit(family, 1));
        REQUIRE(!is_same_value || sde_family_counter(family, NULL));
        REQUIRE(intrude_at(step, look_up, look_up_on_another_thread));
        join(rival.thread);
        bump(own_member, 1);
        bump(rivals_member, 2);

        long long a = total_of_member("a"), b = total_of_member("b");

        REQUIRE(is_same_value ? a == 3 : (a == 1 && b == 0) || (a == 0 && b == 2));
        REQUIRE(a + b + total_of_member("...") == 3);
    }
}
