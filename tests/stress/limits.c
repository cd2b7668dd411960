/* The stated limits: the last value that is accepted, and the first that is refused. */
#include <limits.h>

#include "papi_sets.h"

static char text[(1 << 24) + 2];

static const char *
text_of(size_t length)
{
    memset(text, 'x', length);
    text[length] = '\0';
    return text;
}

TEST(names_and_texts)
{
    struct sde_reader *reader;

    OK(papi_sde_create_counter(library, text_of(4095 - strlen("L::")), 0, NULL));
    EQ(papi_sde_create_counter(library, text_of(4096 - strlen("L::")), 0, NULL), SDE_EINVAL);
    EQ(papi_sde_create_recorder(library, text_of(4090), 8, NULL, NULL), SDE_EINVAL);
    ck_assert_ptr_null(papi_sde_get_counter_handle(library, text));
    ck_assert_ptr_null(papi_sde_init(text_of(1 << 20)));
    EQ(sde_reader_open(&reader, &(const char *){text}, 1, SDE_WAIT), SDE_EINVAL);
    new_counter("c");
    OK(papi_sde_describe_counter(library, "c", text_of(65535)));
    EQ(papi_sde_describe_counter(library, "c", text_of(65536)), SDE_EINVAL);
}

TEST(elements)
{
    void *recorder, *set;

    OK(papi_sde_create_recorder(library, "r", 1 << 24, NULL, &recorder));
    OK(papi_sde_record(recorder, 1 << 24, text));
    EQ(papi_sde_create_recorder(library, "larger", (1 << 24) + 1, NULL, NULL), SDE_EINVAL);
    OK(papi_sde_create_counting_set(library, "s", &set));
    OK(papi_sde_counting_set_insert(set, 1 << 24, 8, text, 0));
    EQ(papi_sde_counting_set_insert(set, (1 << 24) + 1, 8, text, 0), SDE_EINVAL);
}

static int
nest(int inner, int outer)
{
    char member[16], group[16];

    snprintf(member, sizeof member, "g%d", inner);
    snprintf(group, sizeof group, "g%d", outer);
    return papi_sde_add_counter_to_group(library, member, group, PAPI_SDE_SUM);
}

TEST(group_depth_from_above_and_below)
{
    bump(new_counter("g0"), 3);
    for (int depth = 1; depth <= 32; depth++)
        OK(nest(depth - 1, depth));
    EQ(total_of("L::g32"), 3);
    EQ(nest(32, 33), SDE_EINVAL);
    OK(nest(0, 100));
    EQ(nest(100, 1), SDE_EINVAL);
    OK(nest(100, 2));
    OK(papi_sde_unregister_counter(library, "g32"));
    OK(nest(100, 1));
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) && defined(__x86_64__)
TEST(number_of_events)
{
    int created = 0, result;
    char name[16];

    do {
        snprintf(name, sizeof name, "%d", created);
        result = papi_sde_register_counter(library, name, 0, PAPI_SDE_int, NULL);
    } while (result == SDE_OK && ++created < 5000000);
    EQ(result, SDE_ENOMEM);
    for (const struct sde_event *own = NULL; (own = sde_event_next(own, "libsde::*"));)
        created++;
    EQ(created, 1 << 22);
    OK(papi_sde_register_counter(library, "0", 0, PAPI_SDE_int, NULL));
}
#endif

TEST(sums_wrap_at_64_bits)
{
    static long long large = LLONG_MAX;
    void *counter = new_counter("c");
    int set = started("c");

    for (int i = 0; i < 3; i++)
        papi_sde_inc_counter(counter, LLONG_MAX);
    EQ(stop(set), LLONG_MAX - 2);
    export_variable("v", PAPI_SDE_INSTANT, &large);
    OK(papi_sde_add_counter_to_group(library, "c", "g", PAPI_SDE_SUM));
    OK(papi_sde_add_counter_to_group(library, "v", "g", PAPI_SDE_SUM));
    EQ(total_of("L::g"), -4);
    EQ(total_of("L::v:MILLI"), -1000);
}
