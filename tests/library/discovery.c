/* Finding events by name, their members and buckets, removing listeners, and the version. */
#include "harness.h"

TEST(an_event_is_found_once_it_has_been_registered)
{
    reader_of("L::c", SDE_WAIT);
    ck_assert_ptr_null(sde_event_find("L::c"));
    new_counter("c");

    const struct sde_event *event = sde_event_find("sde:::L::c");

    ck_assert_ptr_eq(event, sde_event_next(NULL, "L::c"));
    ck_assert(sde_event_is_live(event));
    reader_of("L::c:MILLI", 0);
    ck_assert_ptr_null(sde_event_find("L::c:MILLI"));
    OK(papi_sde_unregister_counter(library, "c"));
    ck_assert_ptr_eq(sde_event_find("L::c"), event);
    ck_assert(!sde_event_is_live(event) && !sde_event_is_live(sde_event_find(NULL)));
}

TEST(members_come_in_the_order_in_which_they_joined)
{
    const char *names[] = {"b", "gone", "a", "z"};
    const struct sde_event *members[3] = {NULL};
    size_t count;

    for (int i = 0; i < COUNT_OF(names); i++) {
        new_counter(names[i]);
        OK(papi_sde_add_counter_to_group(library, names[i], "g", PAPI_SDE_SUM));
    }
    OK(papi_sde_unregister_counter(library, "gone"));
    OK(sde_event_members(sde_event_find("L::g"), members, 2, &count));
    EQ(count, 3);
    ck_assert_str_eq(sde_event_name(members[0]), "L::b");
    ck_assert_str_eq(sde_event_name(members[1]), "L::a");
    ck_assert_ptr_null(members[2]);
    EQ(sde_event_members(members[0], members, 2, &count), SDE_EINVAL);
    EQ(sde_event_members(sde_event_find("L::g"), NULL, 1, &count), SDE_EINVAL);
}

/* The edges of each bucket are recorded too, and must fall in it. */
TEST(buckets_hold_just_the_values_between_their_edges)
{
    const int64_t values[] = {0, 1, 126, 127, 1000000, (INT64_C(1) << 60) - 2, INT64_MAX};
    struct sde_bucket first[8], again[8];
    struct sde_histogram *histogram;
    size_t count;

    OK(sde_histogram_create(library, "h", &histogram));
    for (int i = 0; i < COUNT_OF(values); i++)
        OK(sde_histogram_record(histogram, values[i]));
    OK(sde_event_buckets(sde_event_find("L::h"), first, 8, &count));
    EQ(count, COUNT_OF(values));
    for (int i = 0; i < COUNT_OF(values); i++) {
        ck_assert(first[i].lowest <= values[i] && values[i] <= first[i].highest);
        ck_assert_int_le(first[i].highest - first[i].lowest, values[i] / 64);
        OK(sde_histogram_record(histogram, first[i].lowest));
        OK(sde_histogram_record(histogram, first[i].highest));
    }
    OK(sde_event_buckets(sde_event_find("L::h"), again, 8, &count));
    EQ(count, COUNT_OF(values));
    for (int i = 0; i < COUNT_OF(values); i++)
        EQ(again[i].count, 3);
    OK(sde_histogram_record(histogram, first[4].lowest - 1));
    OK(sde_histogram_record(histogram, first[4].highest + 1));
    OK(sde_event_buckets(sde_event_find("L::h"), NULL, 0, &count));
    EQ(count, COUNT_OF(values) + 2);
    EQ(sde_event_buckets(sde_event_find("L::h:CNT"), NULL, 0, &count), SDE_EINVAL);
}

static void
count_notice(const struct sde_event *event, enum sde_notice notice, void *notices)
{
    (void)event, (void)notice;
    ++*(atomic_llong *)notices;
}

static void
hear_once(const struct sde_event *event, enum sde_notice notice, void *notices)
{
    count_notice(event, notice, notices);
    OK(sde_unlisten(hear_once, notices));
}

TEST(only_the_listener_that_is_named_is_removed)
{
    atomic_llong kept = 0, removed = 0, once = 0;

    OK(sde_listen(count_notice, &kept));
    OK(sde_listen(count_notice, &removed));
    OK(sde_listen(hear_once, &once));
    new_counter("a");
    OK(sde_unlisten(count_notice, &removed));
    EQ(sde_unlisten(count_notice, &removed), SDE_EINVAL);
    new_counter("b");
    ck_assert(kept == 2 && removed == 1 && once == 1);

    long long held = total_of("libsde::bytes_held");

    for (int i = 0; i < 10000; i++)
        REQUIRE(!sde_listen(count_notice, &removed) && !sde_unlisten(count_notice, &removed));
    ck_assert_int_le(total_of("libsde::bytes_held"), held);
}

static atomic_llong stage;

/* It stays until its removal has begun, which shows in that it hears of no more events. */
static void
linger(const struct sde_event *event, enum sde_notice notice, void *probe)
{
    (void)notice;
    if (strcmp(sde_event_name(event), "L::slow") != 0) {
        ++*(atomic_llong *)probe;
        return;
    }
    stage = 1;
    for (long long before = -1; before != *(atomic_llong *)probe;) {
        before = *(atomic_llong *)probe;
        REQUIRE(!papi_sde_create_counter(library, "probe", 0, NULL) &&
                !papi_sde_unregister_counter(library, "probe"));
    }
    stage = 2;
}

static void *
register_slowly(void *unused)
{
    new_counter("slow");
    return unused;
}

TEST(removing_a_listener_waits_for_it)
{
    atomic_llong probe = 0;

    OK(sde_listen(linger, &probe));

    pthread_t thread = spawn(register_slowly, NULL);

    await(&stage, 1);
    OK(sde_unlisten(linger, &probe));
    EQ(stage, 2);
    join(thread);
}

static void
remove_self_and_stay(const struct sde_event *event, enum sde_notice notice, void *unused)
{
    (void)event, (void)notice;
    REQUIRE(!sde_unlisten(remove_self_and_stay, unused));
    stage = 1;
    await(&stage, 2);
}

TEST(removing_a_listener_does_not_wait_for_an_earlier_one)
{
    OK(sde_listen(remove_self_and_stay, NULL));

    pthread_t thread = spawn(register_slowly, NULL);

    await(&stage, 1);
    OK(sde_listen(count_notice, &stage));
    OK(sde_unlisten(count_notice, &stage));
    stage = 2;
    join(thread);
}

TEST(the_running_version_is_the_headers)
{
    EQ(sde_version(), SDE_VERSION);
#if SDE_VERSION <= SDE_VERSION_NUMBER(1, 0, 999)
#error "versions must be usable by the preprocessor, and rise"
#endif
}
