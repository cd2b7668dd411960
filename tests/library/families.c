/* Families of sde.h, read through libsde's readers and through PAPI. */
#include "papi_sets.h"

static struct sde_family *
new_family(void)
{
    struct sde_family *family;

    OK(sde_family_create(library, "f", "peer", &family));
    return family;
}

static void
add(struct sde_family *family, const char *value, long long amount)
{
    sde_counter_add(sde_family_counter(family, value), amount);
}

static void
add_numbered(struct sde_family *family, int values)
{
    char value[16];

    for (int i = 0; i < values; i++) {
        sprintf(value, "%d", i);
        add(family, value, 1);
    }
}

static long long
member_count(void)
{
    size_t count;

    OK(sde_event_members(sde_event_find("L::f"), NULL, 0, &count));
    return (long long)count;
}

TEST(papi_reads_members_and_their_sum_even_if_they_come_later)
{
    struct sde_family *family = new_family();
    int set = set_of("f");
    long long values[2] = {0};

    add(family, "old", 100);
    OK(PAPI_add_event(set, code_of("f{rx}")));
    OK(PAPI_start(set));
    add(family, "rx", 5);
    add(family, "old", 2);
    OK(PAPI_accum(set, values));
    add(family, "tx", 30);
    add(family, "rx", 1);
    OK(PAPI_accum(set, values));
    EQ(values[0], 38);
    EQ(values[1], 6);
}

TEST(a_member_that_is_not_made_yet_reads_0_unless_it_may_be_shared)
{
    int set = started("f{late}");

    EQ(value_of(set), -1);

    struct sde_family *family = new_family();

    EQ(accum_of(set), 0);
    OK(sde_family_set_limit(family, 0));
    add(family, "other", 1);
    EQ(value_of(set), -1);
    OK(sde_family_set_limit(family, 1));
    add(family, "late", 3);
    EQ(value_of(set), 3);
}

TEST(a_member_is_an_ordinary_counter)
{
    struct sde_family *family = new_family();

    OK(sde_set_unit(library, "f", "bytes"));

    void *member = sde_family_counter(family, "rx");

    ck_assert_ptr_eq(member, papi_sde_get_counter_handle(library, "f{rx}"));
    ck_assert_ptr_eq(member, sde_family_counter(family, (char[]){"rx"}));
    EQ(sde_event_kind(sde_event_find("L::f{rx}")), SDE_KIND_COUNTER);
    EQ(sde_event_kind(sde_event_find("L::f")), SDE_KIND_FAMILY);
    ck_assert_str_eq(sde_event_unit(sde_event_find("L::f{rx}")), "bytes");
    OK(sde_set_unit(library, "f", "words"));
    ck_assert_str_eq(sde_event_unit(sde_event_find("L::f{rx}")), "words");
    armed("f{rx}", 10, count_call);
    bump(member, 30);
    EQ(calls, 3);
}

TEST(every_value_has_a_name_of_its_own)
{
    static const char *const cases[][2] = {
        {"", "L::f{}"},
        {"a b:c/\xc3\xa9\xff", "L::f{a b:c/\xc3\xa9\xff}"},
        {"{a},b=1%", "L::f{%7Ba%7D%2Cb%3D1%25}"},
        {"\n\x7f", "L::f{%0A%7F}"},
        {"%0A\x7f", "L::f{%250A%7F}"},
        {"..", "L::f{..}"},
        {"...", "L::f{%2E%2E%2E}"},
        {NULL, "L::f{...}"},
    };
    struct sde_family *family = new_family();

    for (int i = 0; i < COUNT_OF(cases); i++)
        add(family, cases[i][0], i + 1);
    for (int i = 0; i < COUNT_OF(cases); i++)
        EQ(total_of(cases[i][1]), i + 1);
}

TEST(a_value_too_long_for_a_name_is_shared)
{
    static char value[100000];
    struct sde_family *family = new_family();

    memset(value, 'x', 4095 - strlen("L::f{}"));
    add(family, value, 1);
    ck_assert_ptr_null(sde_event_find("L::f{...}"));
    value[strlen(value)] = 'x';
    add(family, value, 10);
    memset(value, 'x', sizeof value - 1);
    add(family, value, 100);
    EQ(total_of("L::f{...}"), 110);
    EQ(total_of("L::f"), 111);
}

TEST(past_the_limit_the_sum_is_exact_and_memory_stands_still)
{
    struct sde_family *family = new_family();

    add_numbered(family, 1025);

    long long held = total_of("libsde::bytes_held");

    add_numbered(family, 50000);
    ck_assert_int_le(total_of("libsde::bytes_held"), held);
    EQ(member_count(), 1025);
    EQ(total_of("L::f{1023}"), 2);
    EQ(total_of("L::f{...}"), 1 + 50000 - 1024);
    EQ(total_of("L::f"), 51025);
}

TEST(the_limit_can_move_either_way)
{
    struct sde_family *family = new_family();

    OK(sde_family_set_limit(family, 0));
    add_numbered(family, 5);
    OK(sde_family_set_limit(family, 3));
    add_numbered(family, 5);
    OK(sde_family_set_limit(family, 1));
    add_numbered(family, 5);
    EQ(member_count(), 4);
    EQ(total_of("L::f{2}"), 2);
    EQ(total_of("L::f{...}"), 5 + 2 + 2);
}

TEST_EACH(members_go_and_come_back_with_their_family, 2)
{
    struct sde_family *family = new_family();
    struct sde_reader *sum = reader_of("L::f", 0), *member = reader_of("L::f{a}", SDE_WAIT);

    OK(sde_family_set_limit(family, 1));
    add(family, "a", 5);
    OK(_i ? papi_sde_shutdown(library) : papi_sde_unregister_counter(library, "f"));
    ck_assert(!sde_event_is_live(sde_event_find("L::f{a}")));
    ck_assert_ptr_null(sde_family_counter(family, "a"));
    EQ(integer_of(sum), 5);
    papi_sde_init("L");
    ck_assert_ptr_eq(new_family(), family);
    add(family, "b", 1);
    add(family, "a", 2);
    EQ(integer_of(member), 7);
    EQ(member_count(), 2);
}

TEST(a_removed_member_frees_its_place)
{
    struct sde_family *family = new_family();

    OK(sde_family_set_limit(family, 1));
    add(family, "a", 1);
    add(family, "b", 1);
    OK(papi_sde_unregister_counter(library, "f{a}"));
    add(family, "b", 10);
    add(family, "a", 100);
    EQ(total_of("L::f{b}"), 10);
    EQ(total_of("L::f{...}"), 101);
}

TEST(names_that_are_in_use_and_bad_arguments)
{
    static char long_text[4093];
    long long variable = 1000;
    void *mine = new_counter("f{mine}"), *counter = new_counter("c");
    struct sde_family *family = new_family(), *other = NULL;

    export_variable("f{variable}", PAPI_SDE_INSTANT, &variable);
    ck_assert_ptr_eq(sde_family_counter(family, "mine"), mine);
    add(family, "variable", 3);
    bump(mine, 4);
    EQ(total_of("L::f"), 7);
    EQ(papi_sde_add_counter_to_group(library, "c", "f", PAPI_SDE_SUM), SDE_EINVAL);
    OK(papi_sde_add_counter_to_group(library, "f", "all", PAPI_SDE_SUM));
    EQ(total_of("L::all"), 7);

    memset(long_text, 'k', sizeof long_text - 1);
    EQ(sde_family_create(library, "g", NULL, &other), SDE_EINVAL);
    EQ(sde_family_create(library, "g", "", &other), SDE_EINVAL);
    EQ(sde_family_create(library, "g", long_text, &other), SDE_EINVAL);
    EQ(sde_family_create(library, long_text, "key", &other), SDE_EINVAL);
    ck_assert_ptr_null(other);
    ck_assert_ptr_null(sde_family_counter(NULL, "a"));
    ck_assert_ptr_null(sde_family_counter(counter, "a"));
    OK(sde_family_set_limit(NULL, 1));
    EQ(sde_family_set_limit(counter, 1), SDE_EINVAL);
}

TEST(a_name_may_be_a_group_and_then_a_family)
{
    bump(new_counter("c"), 100);
    OK(papi_sde_add_counter_to_group(library, "c", "f", PAPI_SDE_MAX));
    OK(papi_sde_unregister_counter(library, "f"));
    add(new_family(), "a", 1);
    EQ(total_of("L::f"), 1);
    OK(papi_sde_unregister_counter(library, "f"));
    OK(papi_sde_add_counter_to_group(library, "c", "f", PAPI_SDE_MAX));
    EQ(total_of("L::f"), 100);
}

TEST(memory_stands_still_even_if_the_shared_name_is_taken)
{
    long long variable = 0;
    struct sde_family *family = new_family();

    export_variable("f{...}", PAPI_SDE_INSTANT, &variable);
    OK(sde_family_set_limit(family, 2));
    add_numbered(family, 3);

    long long held = total_of("libsde::bytes_held");

    add_numbered(family, 20000);
    ck_assert_int_le(total_of("libsde::bytes_held"), held);
    ck_assert_ptr_null(sde_family_counter(family, "more"));
}
