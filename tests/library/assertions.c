/* sde_check.h. Assertions that should fail run in a suite of their own, in Check's fork mode. */
#include <sde_check.h>

#include "harness.h"

static long long level = 100;

TEST(each_operator_holds_when_it_should)
{
    export_variable("level", PAPI_SDE_INSTANT, &level);
    sde_assert_change("L::level", ==, 3)
        sde_assert_change("L::level", <, 4)
            sde_assert_change("L::level", >=, 3)
                sde_assert_change("L::level", !=, 2.5)
                    level += 3;
    sde_assert_change("L::lazy", >, 1)
        bump(new_counter("lazy"), 2);
    EQ(level, 103);
}

TEST(a_sum_keeps_its_removed_members)
{
    sde_assert_change("L::all", ==, 4) {
        bump(new_counter("member"), 4);
        OK(papi_sde_add_counter_to_group(library, "member", "all", PAPI_SDE_SUM));
        OK(papi_sde_unregister_counter(library, "member"));
    }
}

START_TEST(too_many)
{
    sde_assert_change("L::misses", <=, 4) {
        bump(new_counter("misses"), 5);
        if (_i)
            return;
    }
}
END_TEST

START_TEST(misspelt)
{
    sde_assert_change("L::mises", <, 5)
        bump(new_counter("misses"), 1);
}
END_TEST

TEST(failures_show_the_event_the_value_and_the_bound)
{
    Suite *suite = suite_create("inner");
    TCase *cases = tcase_create("inner");
    SRunner *runner = srunner_create(suite);

    tcase_add_loop_test(cases, too_many, 0, 2);
    tcase_add_test(cases, misspelt);
    suite_add_tcase(suite, cases);
    srunner_set_fork_status(runner, CK_FORK);
    srunner_run_all(runner, CK_SILENT);
    EQ(srunner_ntests_failed(runner), 3);

    TestResult **failures = srunner_failures(runner);

    for (int i = 0; i < 3; i++)
        ck_assert_ptr_nonnull(
            strstr(tr_msg(failures[i]),
                   i < 2 ? "L::misses changed by 5, expected <= 4" : "did you mean L::misses?"));
    free(failures);
    srunner_free(runner);
}
