/* A host whose malloc calls libsde. */
#include "exercise.h"
#include "malloc_wrapper.h"
#include "papi_sets.h"

enum {
    ELEMENTS = 200,
};

static void *allocations, *recorder, *multiset;
static int hook_calls;

static void
record_and_insert(int element)
{
    REQUIRE(!papi_sde_record(recorder, sizeof element, &element));
    REQUIRE(!papi_sde_counting_set_insert(multiset, sizeof element, sizeof element, &element, 0));
}

static void
create_collections(void)
{
    REQUIRE(!papi_sde_create_recorder(library, "r", sizeof(int), papi_sde_compare_int, &recorder));
    REQUIRE(!papi_sde_create_counting_set(library, "s", &multiset));
}

static void
count_hook_call(void)
{
    hook_calls++;
}

TEST(a_producer_never_reaches_malloc)
{
    static long long variable;
    char name[16];

    export_variable("first", PAPI_SDE_DELTA, &variable); /* libc may allocate for an exit hook */
    hook_allocations(count_hook_call);
    create_collections();
    for (int i = 0; i < 20000; i++)
        record_and_insert(i);
    for (int i = 0; i < 2000; i++) {
        snprintf(name, sizeof name, "e%d", i);
        if (i % 2)
            bump(new_counter(name), 1);
        else
            REQUIRE(!papi_sde_register_counter(library, name, PAPI_SDE_DELTA, 0, &variable));
        REQUIRE(!papi_sde_describe_counter(library, name, name));
        REQUIRE(!papi_sde_add_counter_to_group(library, name, "g", PAPI_SDE_SUM));
    }
    REQUIRE(!papi_sde_reset_recorder(recorder) && !papi_sde_shutdown(library));

    int by_libsde = hook_calls;

    free(realpath(".", NULL));
    hook_allocations(NULL);
    EQ(by_libsde, 0);
    ck_assert_int_gt(hook_calls, 0); /* so the wrapper does see other libraries' calls */
}

static void
count_allocation(void)
{
    hook_calls++;
    bump(allocations, 1);
}

static void
use_libsde_in_handler(struct sde_watch *watch, uint64_t vector, uint64_t crossings, void *address,
                      void *user)
{
    (void)watch, (void)vector, (void)address, (void)user;
    use_everything("InHandler");
    calls += (long long)crossings;
}

TEST_EACH(malloc_may_fire_a_watch_whose_handler_calls_libsde, 2)
{
    struct sde_watch *watch;

    create_collections();
    allocations = new_counter("allocations");

    int set = set_of("s");

    OK(PAPI_add_event(set, code_of("r")));
    OK(PAPI_add_event(set, code_of("r:MAX")));
    OK(PAPI_start(set));
    OK(sde_watch_open(&watch, &(struct sde_threshold){"L::allocations", 1}, 1,
                      _i ? SDE_PER_THREAD : 0, use_libsde_in_handler, NULL));

    long long values[3];

    hook_allocations(count_allocation);
    use_everything("Outside");
    for (int i = 0; i < 20; i++)
        record_and_insert(i);
    REQUIRE(PAPI_read(set, values) == PAPI_OK);
    hook_allocations(NULL);
    EQ(free_set_list(values[0], NULL), 20);
    EQ(((int *)as_pointer(values[1]))[19], 19);
    EQ(*(int *)as_pointer(values[2]), 19);
    ck_assert_int_gt(hook_calls, 20);
    EQ(calls, hook_calls);
    EQ(total_of("L::allocations"), hook_calls);
}

static void
add_new_elements(void)
{
    for (int i = 0; i < 10; i++)
        record_and_insert(ELEMENTS + hook_calls++);
}

/* Returns what PAPI reads while each allocation adds to the recorder and the set. */
static long long
read_while_malloc_adds(const char *name)
{
    create_collections();

    int set = started(name);

    for (int i = 0; i < ELEMENTS; i++)
        record_and_insert(i);
    hook_allocations(add_new_elements);

    long long value = value_of(set);

    hook_allocations(NULL);
    ck_assert_int_gt(hook_calls, 0);
    ck_assert_int_ne(value, 0);
    EQ(total_of("L::r:CNT"), ELEMENTS + hook_calls);
    return value;
}

TEST(malloc_may_record_in_the_recorder_that_is_being_read)
{
    int *elements = as_pointer(read_while_malloc_adds("r"));

    for (int i = 0; i < ELEMENTS; i++)
        EQ(elements[i], i);
    free(elements);
}

TEST(malloc_may_record_in_the_recorder_whose_quantile_is_being_read)
{
    int *median = as_pointer(read_while_malloc_adds("r:MED"));

    ck_assert_int_ge(*median, ELEMENTS / 2);
    ck_assert_int_le(*median, (ELEMENTS + hook_calls) / 2);
    free(median);
}

TEST(malloc_may_insert_in_the_set_that_is_being_read)
{
    long long list = read_while_malloc_adds("s"), distinct;
    uint64_t total, keys, highest;
    int earlier = 0;

    for (const cset_list_object_t *node = as_pointer(list); node; node = node->next)
        earlier += *(int *)node->ptr < ELEMENTS;
    EQ(earlier, ELEMENTS);

    long long listed = free_set_list(list, &distinct);

    EQ(listed, distinct);
    OK(sde_event_set_counts(sde_event_next(NULL, "L::s"), &total, &keys, &highest, 1));
    EQ(total, ELEMENTS + hook_calls);
    EQ(highest, 1);
}
