#include <sde_check.h>

START_TEST(lookups_rarely_miss)
{
    void *misses;

    papi_sde_create_counter(papi_sde_init("Cache"), "misses", PAPI_SDE_DELTA, &misses);
    sde_assert_change("Cache::misses", <, 5) {
        sde_counter_add(misses, 3); /* the code under test */
    }
}
END_TEST

int
main(void)
{
    Suite *suite = suite_create("cache");
    TCase *cases = tcase_create("counts");
    SRunner *runner = srunner_create(suite);

    tcase_add_test(cases, lookups_rarely_miss);
    suite_add_tcase(suite, cases);
    srunner_run_all(runner, CK_NORMAL);
    return srunner_ntests_failed(runner) != 0;
}
