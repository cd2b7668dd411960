/* Recorders and their quantiles, read through PAPI. */
#include <math.h>

#include "papi_sets.h"

static void *recorder;
static atomic_llong comparisons, done;

static int
compare_and_count(const void *left, const void *right)
{
    comparisons++;
    return papi_sde_compare_long_long(left, right);
}

static void
create(int (*compare)(const void *, const void *))
{
    OK(papi_sde_create_recorder(library, "r", sizeof(long long), compare, &recorder));
}

static void
record(long long value)
{
    REQUIRE(papi_sde_record(recorder, sizeof value, &value) == SDE_OK);
}

static long long
take_element(long long pointer)
{
    long long value = *(long long *)as_pointer(pointer);

    free(as_pointer(pointer));
    return value;
}

static const struct {
    size_t size;
    int (*compare)(const void *, const void *);
} types[] = {{sizeof(long long), papi_sde_compare_long_long},
             {sizeof(int), papi_sde_compare_int},
             {sizeof(double), papi_sde_compare_double},
             {sizeof(float), papi_sde_compare_float},
             {sizeof(long long), compare_and_count}};

static void
make_element(int type, uint64_t *seed, void *element)
{
    long long whole = (long long)next_random(seed) >> (next_random(seed) % 64);
    double real = whole % 97 == 1 ? -NAN : (double)whole / 3;

    memcpy(element,
           type == PAPI_SDE_int      ? (void *)&(int){(int)whole}
           : type == PAPI_SDE_double ? (void *)&real
           : type == PAPI_SDE_float  ? (void *)&(float){(float)real}
                                     : (void *)&whole,
           types[type].size);
}

TEST_EACH(quantiles_match_a_sorted_array_as_it_grows, 5)
{
    static const char *const names[] = {"r:Q1", "r:MED", "r:Q3", "r:MAX"};
    static unsigned char all[30000 * sizeof(long long)];
    size_t size = types[_i].size, count = 0;
    uint64_t seed = 1;
    int set = set_of("r:MIN");

    OK(papi_sde_create_recorder(library, "r", size, types[_i].compare, &recorder));
    for (int i = 0; i < COUNT_OF(names); i++)
        OK(PAPI_add_event(set, code_of(names[i])));
    OK(PAPI_start(set));
    EQ(value_of(set), 0);
    for (int round = 0; round < 150; round++) {
        long long pointers[5];

        for (size_t n = 1 + next_random(&seed) % (round % 25 == 20 ? 3000 : 40); n > 0; n--) {
            make_element(_i, &seed, all + count * size);
            REQUIRE(papi_sde_record(recorder, size, all + count++ * size) == SDE_OK);
        }
        qsort(all, count, size, types[_i].compare);
        OK(PAPI_read(set, pointers));
        for (size_t k = 0; k < 5; k++) {
            OK(types[_i].compare(as_pointer(pointers[k]),
                                 all + (k == 4 ? count - 1 : count * k / 4) * size));
            free(as_pointer(pointers[k]));
        }
    }
}

TEST(starting_sorts_nothing_and_rereading_sorts_only_what_is_new)
{
    create(compare_and_count);
    for (long long i = 0; i < 100001; i++)
        record(i * 7919 % 100001);

    int set = started("r:MED");

    OK(PAPI_reset(set));
    EQ(comparisons, 0);
    EQ(take_element(value_of(set)), 50000);
    comparisons = 0;
    record(-1);
    record(-2);
    EQ(take_element(value_of(set)), 49999);
    ck_assert_int_lt(comparisons, 100);
}

TEST(only_the_library_empties_a_recorder)
{
    create(NULL);
    for (int i = 0; i < 5000; i++)
        record(i);

    int set = started("r:CNT");

    OK(PAPI_reset(set));
    EQ(value_of(set), 5000);
    OK(papi_sde_reset_recorder(recorder));
    record(42);
    EQ(stop(set), 1);
    EQ(take_element(read_once("r")), 42);
    ck_assert_ptr_null(papi_sde_get_counter_handle(library, "r:MED"));
}

TEST(bad_elements_are_refused)
{
    char wide[64] = {0};

    create(NULL);
    record(1);
    EQ(papi_sde_record(recorder, sizeof wide, wide), SDE_EINVAL);
    EQ(papi_sde_record(recorder, sizeof(long long), NULL), SDE_EINVAL);
    EQ(papi_sde_record(new_counter("c"), sizeof(long long), wide), SDE_EINVAL);
    EQ(papi_sde_reset_recorder(new_counter("c")), SDE_EINVAL);
    EQ(papi_sde_create_recorder(library, "empty", 0, NULL, NULL), SDE_EINVAL);
    OK(papi_sde_record(NULL, sizeof wide, wide));
    EQ(read_once("r:CNT"), 1);
}

static atomic_llong reading_rounds;

/* It waits for a whole round of reading before each third, so reads fall inside the series. */
static void *
record_series(void *thread)
{
    for (long long i = 0; i < 300000; i++) {
        if (i % 100000 == 0)
            await(&reading_rounds, reading_rounds + 2);
        record(i * 4 + (intptr_t)thread);
    }
    done++;
    return NULL;
}

/* Each thread's values must rise one step at a time. */
static long long
check_order(int set, int count_index, int (*get)(int, long long *))
{
    long long values[2], last[4] = {-1, -1, -1, -1};

    REQUIRE(get(set, values) == PAPI_OK);

    long long *elements = as_pointer(values[1 - count_index]);

    for (long long i = 0; i < values[count_index]; i++) {
        long long *previous = &last[elements[i] % 4];

        REQUIRE(*previous < 0 || elements[i] == *previous + 4);
        *previous = elements[i];
    }
    free(elements);
    return values[count_index];
}

TEST_EACH(threads_keep_their_order_beside_reads_and_resets, 4)
{
    int count_index = _i % 2, set = set_of(count_index ? "r" : "r:CNT");
    bool resets = _i / 2;
    pthread_t threads[3];

    create(NULL);
    OK(PAPI_add_event(set, code_of(count_index ? "r:CNT" : "r")));
    for (intptr_t i = 0; i < COUNT_OF(threads); i++)
        threads[i] = spawn(record_series, (void *)i);
    for (; done < COUNT_OF(threads); reading_rounds++) {
        REQUIRE(PAPI_start(set) == PAPI_OK);
        check_order(set, count_index, PAPI_read);
        if (resets)
            papi_sde_reset_recorder(recorder);
        check_order(set, count_index, PAPI_stop);
    }
    for (int i = 0; i < COUNT_OF(threads); i++)
        join(threads[i]);
    OK(PAPI_start(set));

    long long count = check_order(set, count_index, PAPI_stop);

    ck_assert(resets ? count <= 900000 : count == 900000);
}

TEST(memory_follows_the_data)
{
    create(papi_sde_compare_long_long);
    record(0);

    int held = started("@libsde::bytes_held");
    long long before = value_of(held), data = 0;

    for (long long count = 1000; count <= 1000000; count *= 10) {
        for (; data < count * 8; data += 8)
            record(data);
        ck_assert_int_le(value_of(held) - before, 2 * data);
    }
    stop(held);
    take_element(read_once("r:MED"));
    ck_assert_int_le(read_once("@libsde::bytes_held") - before, 3 * data);
    OK(papi_sde_unregister_counter(library, "r"));
    ck_assert_int_le(read_once("@libsde::bytes_held") - before, 200000);
}

TEST_EACH(a_removed_recorder_lasts_for_its_readers, 2)
{
    create(_i ? compare_and_count : papi_sde_compare_long_long);
    for (int i = 0; i < 101; i++)
        record(100 - i);

    int set = started("r:MED");

    OK(papi_sde_unregister_counter(library, "r"));
    comparisons = 0;
    record(1000);
    EQ(take_element(value_of(set)), 50);
    EQ(comparisons, 0);
    ck_assert_ptr_null(papi_sde_get_counter_handle(library, "r:CNT"));

    OK(papi_sde_create_recorder(library, "r", sizeof(int), papi_sde_compare_int, &recorder));
    OK(papi_sde_record(recorder, sizeof(int), &(int){7}));

    int *median = as_pointer(stop(set));

    EQ(*median, 7);
    free(median);
}
