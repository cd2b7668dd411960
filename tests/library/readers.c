/* Discovery, readers and integer views of sde.h. */
#include "harness.h"

static void *counter;
static double seconds;
static atomic_llong done;

static void
export_seconds(int mode)
{
    OK(papi_sde_register_counter(library, "t", mode, PAPI_SDE_double, &seconds));
}

static struct sde_value
take(struct sde_reader *reader)
{
    struct sde_value value;

    REQUIRE(sde_reader_take(reader, &value) == SDE_OK);
    return value;
}

TEST(discovery_describes_each_live_event)
{
    new_counter("gone");
    export_seconds(PAPI_SDE_INSTANT | PAPI_SDE_RW);
    OK(papi_sde_describe_counter(library, "t", "Time spent."));
    OK(sde_set_unit(library, "t", "s"));
    EQ(sde_set_unit(library, "missing", "s"), SDE_EINVAL);
    OK(papi_sde_create_recorder(library, "r[0]", 3, NULL, NULL));
    OK(papi_sde_unregister_counter(library, "gone"));

    const struct sde_event *event = sde_event_next(NULL, "sde:::L::*");

    ck_assert_str_eq(sde_event_name(event), "L::t");
    ck_assert_str_eq(sde_event_description(event), "Time spent.");
    ck_assert_str_eq(sde_event_unit(event), "s");
    EQ(sde_event_kind(event), SDE_KIND_VARIABLE);
    EQ(sde_event_type(event), SDE_TYPE_REAL);
    EQ(sde_event_mode(event), PAPI_SDE_INSTANT | PAPI_SDE_RW);

    const struct sde_event *recorder = sde_event_next(event, NULL);
    const struct sde_event *count = sde_event_next(recorder, NULL);

    ck_assert_ptr_eq(sde_event_next(NULL, "L::r[0]"), recorder);
    EQ(sde_event_kind(recorder), SDE_KIND_RECORDER);
    EQ(sde_event_type(recorder), SDE_TYPE_NONE);
    ck_assert_str_eq(sde_event_unit(recorder), "");
    EQ(sde_event_kind(count), SDE_KIND_MODIFIER);
    EQ(sde_event_type(count), SDE_TYPE_INTEGER);
    ck_assert_ptr_eq(sde_event_parent(count), recorder);
    ck_assert_ptr_null(sde_event_next(count, NULL));
}

static int notices[3];

static void
count_notice(const struct sde_event *event, enum sde_notice notice, void *user)
{
    ck_assert_ptr_eq(user, notices);
    ck_assert_ptr_eq(sde_event_next(NULL, sde_event_name(event)), event);
    notices[notice]++;
}

TEST(a_listener_hears_of_events_while_they_are_live)
{
    EQ(sde_listen(NULL, NULL), SDE_EINVAL);
    OK(sde_listen(count_notice, notices));
    new_counter("c");
    new_counter("c");
    OK(papi_sde_create_recorder(library, "r", 1, NULL, NULL));
    OK(papi_sde_unregister_counter(library, "r"));
    OK(papi_sde_shutdown(library));
    EQ(notices[SDE_NOTICE_ADDED], 3);
    EQ(notices[SDE_NOTICE_REMOVING], 2);
    EQ(notices[SDE_NOTICE_SHUTTING_DOWN], 1);
}

TEST(labels_and_set_counts)
{
    uint64_t total, distinct, highest[2];
    int64_t value;
    void *set;

    OK(papi_sde_create_counting_set(library, "s", &set));
    for (const char *key = "abbbcc"; *key; key++)
        OK(papi_sde_counting_set_insert(set, 1, 1, key, 0));

    const struct sde_event *event = sde_event_next(NULL, "L::s");

    OK(sde_event_set_counts(event, &total, &distinct, highest, 2));
    ck_assert(total == 6 && distinct == 3 && highest[0] == 3 && highest[1] == 2);
    EQ(sde_event_set_counts(sde_event_next(NULL, NULL), &total, &distinct, NULL, 0), SDE_EINVAL);
    for (int i = 0; i < 3; i++)
        OK(sde_set_label(library, "s", -4, i < 2 ? "old" : "new"));
    EQ(sde_set_label(library, "s", 1, NULL), SDE_EINVAL);
    ck_assert_str_eq(sde_event_label(event, 1, &value), "new");
    EQ(value, -4);
    ck_assert_ptr_null(sde_event_label(event, 2, &value));
}

TEST(readers_are_typed_and_independent)
{
    const char *names[] = {"L::c", "sde:::L::t"};
    struct sde_reader *both;
    struct sde_value values[2];

    counter = new_counter("c");
    export_seconds(PAPI_SDE_DELTA);
    bump(counter, 100);
    OK(sde_reader_open(&both, names, 2, 0));
    bump(counter, 5);
    seconds += 1.75;

    struct sde_reader *later = reader_of("L::c", 0);

    bump(counter, 2);
    OK(sde_reader_read(both, values));
    EQ(values[0].type, SDE_TYPE_INTEGER);
    EQ(values[0].integer, 7);
    EQ(values[1].type, SDE_TYPE_REAL);
    ck_assert_double_eq(values[1].real, 1.75);
    OK(sde_reader_reset(both));
    OK(sde_reader_read(both, values));
    EQ(values[0].integer, 0);
    EQ(integer_of(later), 2);
    EQ(total_of("L::c"), 107);
    sde_reader_close(both);
    sde_reader_close(later);
}

static void *
count_inline(void *unused)
{
    for (int batch = 0; batch < BATCHES; batch++) {
        for (int i = 0; i < 2000000 / BATCHES; i++)
            sde_counter_add(counter, 2);
        await_take();
    }
    done++;
    return unused;
}

TEST(take_loses_nothing_beside_inline_increments)
{
    counter = new_counter("c");

    struct sde_reader *reader = reader_of("L::c", 0);
    pthread_t first = spawn(count_inline, NULL), second = spawn(count_inline, NULL);
    long long sum = 0;

    while (done < 2)
        sum += note_take(take(reader).integer);
    join(first);
    join(second);
    ck_assert_int_ge(fruitful_takes(), BATCHES);
    sde_counter_add(NULL, 1);
    sde_counter_add(counter, -1);
    papi_sde_disable(library);
    sde_counter_add(counter, 50);
    EQ(sum + take(reader).integer, 7999999);
    sde_reader_close(reader);
}

TEST(an_unknown_name_suggests_the_nearest_unless_waited_for)
{
    struct sde_reader *reader = NULL, *waiting = reader_of("L::mises", SDE_WAIT);

    new_counter("hits");
    new_counter("misses");
    EQ(sde_reader_open(&reader, &(const char *){"L::mises"}, 1, 0), SDE_ENOEVNT);
    ck_assert_pstr_ne(strstr(sde_last_error(), "did you mean L::misses?"), NULL);
    EQ(sde_reader_open(&reader, &(const char *){"hits"}, 1, SDE_WAIT), SDE_ENOEVNT);
    ck_assert_pstr_ne(strstr(sde_last_error(), "did you mean L::hits?"), NULL);
    ck_assert_ptr_null(reader);
    EQ(take(waiting).type, SDE_TYPE_NONE);
    bump(new_counter("mises"), 3);
    EQ(integer_of(waiting), 3);
    sde_reader_close(waiting);
}

TEST(bad_arguments_are_refused)
{
    const char *names[] = {"L::s", "L::s:INT", NULL};
    struct sde_reader *reader;

    OK(papi_sde_create_counting_set(library, "s", NULL));
    for (int i = 0; i < COUNT_OF(names); i++)
        EQ(sde_reader_open(&reader, &names[i], 1, 0), SDE_EINVAL);
    EQ(sde_reader_open(NULL, names, 1, 0), SDE_EINVAL);
    EQ(sde_reader_open(&reader, names, 0, SDE_PER_THREAD), SDE_EINVAL);
    EQ(sde_reader_read(NULL, NULL), SDE_EINVAL);
    EQ(sde_reader_take(NULL, NULL), SDE_EINVAL);
    EQ(sde_reader_reset(NULL), SDE_EINVAL);
    for (int code = SDE_ENOMEM; code <= SDE_OK; code++)
        ck_assert_str_ne(sde_strerror(code), sde_strerror(SDE_ENOEVNT));
    ck_assert_str_ne(sde_strerror(SDE_ECMP), sde_strerror(99));
}

static long long
count_own_calls(void *unused)
{
    (void)unused;
    return ++done;
}

TEST(a_reader_can_leave_callbacks_alone)
{
    OK(papi_sde_register_counter_cb(library, "f", PAPI_SDE_INSTANT, 0, count_own_calls, NULL));
    OK(papi_sde_add_counter_to_group(library, "f", "g", PAPI_SDE_SUM));
    EQ(total_of("L::f"), 1);

    struct sde_reader *reader = reader_of("L::g", SDE_NO_CALLBACKS);

    EQ(integer_of(reader), 1);
    EQ(done, 1);
    sde_reader_close(reader);
}

TEST(views_scale_and_round)
{
    seconds = -2.5004;
    export_seconds(PAPI_SDE_INSTANT);
    bump(new_counter("c"), 3);
    EQ(total_of("L::t:INT"), -3);
    EQ(total_of("L::t:MILLI"), -2500);
    EQ(total_of("L::t:MICRO"), -2500400);
    EQ(total_of("L::c:NANO"), 3000000000);
    seconds = 1e300;
    EQ(total_of("L::t:INT"), INT64_MAX);
    bump(new_counter("t:INT"), 8);
    EQ(total_of("L::t:INT"), 8);
}

TEST(taking_a_view_does_not_lose_fractions)
{
    struct sde_reader *reader = reader_of("L::t:INT", SDE_WAIT);
    long long sum = 0;

    export_seconds(PAPI_SDE_DELTA);
    for (int i = 0; i < 100; i++) {
        seconds += 0.25;
        sum += take(reader).integer;
        EQ(take(reader).integer, 0);
    }
    EQ(sum, 25);
    sde_reader_close(reader);
}
