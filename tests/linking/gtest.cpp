// sde_gtest.hpp.
#include <gtest/gtest-spi.h>
#include <sde.hpp>
#include <sde_gtest.hpp>
#include <sde_lib.hpp>

static void
count(const char *name, long long amount)
{
    void *counter;

    papi_sde_create_counter(papi_sde_init("L"), name, PAPI_SDE_DELTA, &counter);
    papi_sde_inc_counter(counter, amount);
}

TEST(Change, holds_and_runs_the_statement_once)
{
    int runs = 0;

    count("n", 100);
    EXPECT_SDE_CHANGE("L::n", ==, 3, count("n", 3));
    if (runs == 0)
        ASSERT_SDE_CHANGE(std::string("L::lazy"), <, 2.5, {
            int first = 1, second = 1;
            EXPECT_SDE_CHANGE("L::lazy", !=, 0, count("lazy", first + second));
            runs++;
        });
    else
        runs = 7;
    EXPECT_EQ(runs, 1);
}

TEST(Change, keeps_the_removed_members_of_a_sum)
{
    EXPECT_SDE_CHANGE("L::all", ==, 9, {
        count("member", 9);
        papi_sde_add_counter_to_group(papi_sde_init("L"), "member", "all", PAPI_SDE_SUM);
        papi_sde_unregister_counter(papi_sde_init("L"), "member");
    });
}

static void
fail_and_stop()
{
    ASSERT_SDE_CHANGE("L::misses", >, 5, count("misses", 5));
    ADD_FAILURE();
}

TEST(Change, failures_say_why)
{
    EXPECT_NONFATAL_FAILURE(EXPECT_SDE_CHANGE("L::misses", <=, 4, count("misses", 5))
                                << "in phase 2",
                            "L::misses changed by 5, expected <= 4\nin phase 2");
    EXPECT_NONFATAL_FAILURE(EXPECT_SDE_CHANGE("L::mises", <, 5, count("misses", 1)),
                            "did you mean L::misses?");
    EXPECT_NONFATAL_FAILURE(EXPECT_SDE_CHANGE("no name", <, 5, ), "no name");
    EXPECT_FATAL_FAILURE(fail_and_stop(), "changed by 5, expected > 5");
}

TEST(Change, sees_the_classes_of_both_other_headers)
{
    papi_sde::PapiSde sde("L"); // a variable of this name does not hide the namespace
    const sde::Counter counter = sde::Library("L").counter("shared");

    EXPECT_SDE_CHANGE("L::shared", ==, 3, counter.add(3));
    EXPECT_EQ(sde.describe_counter("shared", "Made through sde.hpp."), SDE_OK);
}
