/* What PAPI_VERBOSE says when a name that is in use is registered again. */
#include "harness.h"

static atomic_llong one = 1, two = 2;

static long long
three(void *unused)
{
    (void)unused;
    return 3;
}

/* A variable if it has no callback. No two are the same. */
static const struct source {
    papi_sde_fptr_t callback;
    atomic_llong *address;
    long long value;
} sources[] = {
    {NULL, &one, 1},          {NULL, &two, 2},  {load_argument, &one, 1},
    {load_argument, &two, 2}, {three, &one, 3},
};

/* Returns what was written to stderr. */
static const char *
register_source(const struct source *source)
{
    capture_stderr();

    int status =
        source->callback
            ? papi_sde_register_counter_cb(library, "contested", PAPI_SDE_INSTANT, 0,
                                           source->callback, source->address)
            : papi_sde_register_counter(library, "contested", PAPI_SDE_INSTANT, 0, source->address);
    const char *said = captured_stderr();

    OK(status);
    return said;
}

TEST_EACH(a_different_source_under_a_live_name_gets_one_line, COUNT_OF(sources))
{
    _sde_be_verbose = 1;
    for (int second = 0; second < COUNT_OF(sources); second++) {
        ck_assert_str_eq(register_source(&sources[_i]), "");

        const char *said = register_source(&sources[second]);

        if (second == _i) {
            ck_assert_str_eq(said, "");
        } else {
            ck_assert_ptr_nonnull(strstr(said, "contested"));
            ck_assert_pstr_eq(strchr(said, '\n'), "\n");
        }
        EQ(total_of("L::contested"), sources[_i].value);
        OK(papi_sde_unregister_counter(library, "contested"));
    }
}

TEST(a_revival_from_another_source_is_silent)
{
    _sde_be_verbose = 1;
    for (int i = 0; i < COUNT_OF(sources); i++) {
        ck_assert_str_eq(register_source(&sources[i]), "");
        EQ(total_of("L::contested"), sources[i].value);
        OK(papi_sde_unregister_counter(library, "contested"));
    }
}

TEST(nothing_is_said_without_papi_verbose)
{
    _sde_be_verbose = 0;
    for (int i = 0; i < COUNT_OF(sources); i++)
        ck_assert_str_eq(register_source(&sources[i]), "");
}
