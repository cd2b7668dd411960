/* Histograms of sde.h. */
#include <math.h>

#include "harness.h"

static struct sde_histogram *histogram;
static long long values[200000];

static void *
record_quarter(void *quarter)
{
    for (intptr_t i = (intptr_t)quarter; i < COUNT_OF(values); i += 4)
        REQUIRE(sde_histogram_record(histogram, values[i]) == SDE_OK);
    return NULL;
}

static long long
draw(int distribution, uint64_t *seed)
{
    uint64_t random = next_random(seed);

    switch (distribution) {
    case 0:
        return (long long)(random % 1000000);
    case 1: /* Pareto */
        return (long long)(100 / pow((double)((random >> 32) + 1) / 0x1p32, 1.2));
    case 2:
        return 123456789;
    default: /* every magnitude */
        return (long long)(random >> (1 + next_random(seed) % 63));
    }
}

TEST_EACH(percentiles_are_within_one_percent, 4)
{
    static const struct {
        const char *name;
        int thousandths;
    } percentiles[] = {{"L::h:P50", 500}, {"L::h:P90", 900}, {"L::h:P99", 990}, {"L::h:P999", 999}};
    uint64_t seed = 7, sum = 0;
    double mean = 0;
    pthread_t threads[4];

    for (int i = 0; i < COUNT_OF(values); i++) {
        values[i] = draw(_i, &seed);
        sum += (uint64_t)values[i];
        mean += (double)values[i] / 200000;
    }
    OK(sde_histogram_create(library, "h", &histogram));
    for (intptr_t i = 0; i < 4; i++)
        threads[i] = spawn(record_quarter, (void *)i);
    for (int i = 0; i < 4; i++)
        join(threads[i]);
    qsort(values, COUNT_OF(values), sizeof *values, papi_sde_compare_long_long);
    for (int i = 0; i < COUNT_OF(percentiles); i++) {
        double exact = (double)values[200 * percentiles[i].thousandths];

        ck_assert_double_eq_tol((double)total_of(percentiles[i].name), exact, exact / 100);
    }
    EQ(total_of("L::h:CNT"), COUNT_OF(values));
    EQ(total_of("L::h:SUM"), (long long)sum);
    EQ(total_of("L::h:MIN"), values[0]);
    EQ(total_of("L::h:MAX"), values[COUNT_OF(values) - 1]);
    ck_assert_double_eq_tol((double)total_of("L::h:MEAN"), mean, 1 + mean * 1e-9);
}

TEST(the_ends_of_the_range_and_bad_values)
{
    OK(sde_histogram_create(library, "h", &histogram));
    EQ(total_of("L::h:P50") + total_of("L::h:MIN") + total_of("L::h:MEAN"), 0);
    EQ(sde_histogram_record(histogram, -1), SDE_EINVAL);
    EQ(sde_histogram_record(new_counter("c"), 1), SDE_EINVAL);
    OK(sde_histogram_record(NULL, 1));
    OK(sde_histogram_record(histogram, 0));
    OK(sde_histogram_record(histogram, INT64_MAX));
    EQ(total_of("L::h:CNT"), 2);
    ck_assert_int_ge(total_of("L::h:P99"), INT64_MAX / 100 * 99);
}

TEST(memory_is_fixed_and_a_revival_starts_empty)
{
    bump(new_counter("c"), 1);
    OK(sde_histogram_create(library, "h", &histogram));

    long long before = total_of("libsde::bytes_held");

    for (long long i = 0; i < 1000000; i++)
        sde_histogram_record(histogram, i * i * i);
    ck_assert_int_le(total_of("libsde::bytes_held") - before, 32 * 1024);
    OK(papi_sde_unregister_counter(library, "h"));
    OK(sde_histogram_record(histogram, 1));
    EQ(total_of("L::h:CNT"), 1000000);
    OK(sde_histogram_create(library, "h", &histogram));
    OK(sde_histogram_record(histogram, 7));
    EQ(total_of("L::h:P999") + total_of("L::h:CNT"), 8);
}
