/* Counting sets, read through PAPI. */
#include "papi_sets.h"

static void *set;
static int reader;
static long long distinct;
static atomic_llong done;

static void
start_reading(void)
{
    OK(papi_sde_create_counting_set(library, "s", &set));
    reader = started("s");
}

static long long
total(void)
{
    return free_set_list(value_of(reader), &distinct);
}

static void
insert(long long key)
{
    REQUIRE(papi_sde_counting_set_insert(set, sizeof key, sizeof key, &key, 0) == SDE_OK);
}

TEST(elements_match_on_type_and_key_and_the_first_is_kept)
{
    const int first[4] = {7, 1, 2, 3}, twin[4] = {7, 4, 5, 6};

    start_reading();
    OK(papi_sde_counting_set_insert(set, sizeof first, sizeof(int), first, 5));
    OK(papi_sde_counting_set_insert(set, sizeof twin, sizeof(int), twin, 5));
    OK(papi_sde_counting_set_remove(set, sizeof(int), twin, 6));

    long long list = value_of(reader);
    const cset_list_object_t *node = as_pointer(list);

    EQ(node->type_id, 5);
    EQ(node->type_size, sizeof first);
    ck_assert_mem_eq(node->ptr, first, sizeof first);
    EQ(free_set_list(list, &distinct), 2);
    EQ(distinct, 1);
    OK(papi_sde_counting_set_remove(set, sizeof(int), twin, 5));
    EQ(total(), 1);
}

TEST(keys_have_any_length_and_alignment)
{
    char bytes[400];

    memset(bytes, 'x', sizeof bytes);
    start_reading();
    for (size_t length = 0; length < 300; length++)
        for (size_t offset = 0; offset < 3; offset++)
            OK(papi_sde_counting_set_insert(set, length, length, bytes + offset, 0));
    EQ(total(), 900);
    EQ(distinct, 300);
}

/* An element is stored in one of two ways, by its size and type. Its key finds it in either. */
TEST_EACH(a_key_matches_whatever_the_size_of_its_element, 2)
{
    const long long element[2] = {7, 8};
    const size_t sizes[2] = {sizeof element[0], sizeof element};

    start_reading();
    OK(papi_sde_counting_set_insert(set, sizes[_i], sizeof element[0], element, 1));
    OK(papi_sde_counting_set_insert(set, sizes[!_i], sizeof element[0], element, 1));

    long long list = value_of(reader);

    EQ(((const cset_list_object_t *)as_pointer(list))->type_size, sizes[_i]);
    EQ(free_set_list(list, &distinct), 2);
    EQ(distinct, 1);
}

TEST(every_bit_of_a_type_id_counts)
{
    const long long key = 7;
    uint32_t seen = 0;

    start_reading();
    for (int bit = 0; bit < 32; bit++)
        OK(papi_sde_counting_set_insert(set, sizeof key, sizeof key, &key, UINT32_C(1) << bit));

    long long list = value_of(reader);

    for (const cset_list_object_t *node = as_pointer(list); node; node = node->next)
        seen += node->type_id * node->count;
    EQ(seen, UINT32_MAX);
    EQ(free_set_list(list, NULL), 32);
}

/* The second case has type ids on both sides of 256, and so both ways of storing in one table. */
TEST_EACH(random_inserts_and_removals_match_a_table, 2)
{
    static int counts[20000];
    uint64_t seed = 3;

    start_reading();
    for (int step = 0; step < 600000; step++) {
        long long key = (long long)(next_random(&seed) % COUNT_OF(counts));
        uint32_t type_id = _i ? (uint32_t)key % 512 : 0;

        if (next_random(&seed) % 100 < (step < 200000 ? 60 : 2)) {
            REQUIRE(!papi_sde_counting_set_insert(set, sizeof key, sizeof key, &key, type_id));
            counts[key]++;
        } else {
            REQUIRE(papi_sde_counting_set_remove(set, sizeof key, &key, type_id) == SDE_OK);
            counts[key] -= counts[key] > 0;
        }
    }

    long long list = value_of(reader), expected = 0;

    for (const cset_list_object_t *node = as_pointer(list); node; node = node->next)
        REQUIRE((int)node->count == counts[*(long long *)node->ptr]);
    for (int key = 0; key < COUNT_OF(counts); key++)
        expected += counts[key];
    EQ(free_set_list(list, NULL), expected);
}

TEST(start_and_reset_empty_the_set)
{
    OK(papi_sde_create_counting_set(library, "s", &set));
    insert(1);
    start_reading();
    insert(2);
    EQ(total(), 1);
    OK(PAPI_reset(reader));
    EQ(total(), 0);
}

static void *
insert_many(void *unused)
{
    for (int batch = 0; batch < BATCHES; batch++) {
        for (long long i = 0; i < 200000 / BATCHES; i++)
            insert(i % 100);
        await_take();
    }
    done++;
    return unused;
}

TEST(accum_beside_writers_loses_no_insertion)
{
    start_reading();

    pthread_t first = spawn(insert_many, NULL), second = spawn(insert_many, NULL);
    long long sum = 0;

    while (done < 2)
        sum += note_take(free_set_list(accum_of(reader), NULL));
    join(first);
    join(second);
    ck_assert_int_ge(fruitful_takes(), BATCHES);
    EQ(sum + total(), 400000);
}

TEST(bad_elements_are_refused)
{
    start_reading();
    EQ(papi_sde_counting_set_insert(set, 4, 8, &distinct, 0), SDE_EINVAL);
    EQ(papi_sde_counting_set_insert(set, 8, 8, NULL, 0), SDE_EINVAL);
    EQ(papi_sde_counting_set_remove(set, 8, NULL, 0), SDE_EINVAL);
    EQ(papi_sde_counting_set_insert(new_counter("c"), 8, 8, &distinct, 0), SDE_EINVAL);
    OK(papi_sde_counting_set_insert(NULL, 8, 8, &distinct, 0));
    OK(papi_sde_counting_set_remove(NULL, 8, &distinct, 0));
    EQ(total(), 0);
}
