/* The ways in which real libraries and tools use the API. BLAS++'s is in linking/classes.cpp. */
#include "papi_sets.h"

static pthread_mutex_t runtime_lock = PTHREAD_MUTEX_INITIALIZER;
static long long queue_lengths[4] = {1, 2, 3, 4};

static long long
read_queue(void *length)
{
    pthread_mutex_lock(&runtime_lock);

    long long value = *(long long *)length;

    pthread_mutex_unlock(&runtime_lock);
    return value;
}

static void *
register_queues(void *unused)
{
    char name[64];

    for (int i = 0; i < COUNT_OF(queue_lengths); i++) {
        snprintf(name, sizeof name, "SCHED::QUEUE=<%d>/0", i);
        pthread_mutex_lock(&runtime_lock);
        OK(papi_sde_register_fp_counter(library, name, PAPI_SDE_RO | PAPI_SDE_INSTANT,
                                        PAPI_SDE_long_long, read_queue, &queue_lengths[i]));
        OK(papi_sde_add_counter_to_group(library, name, "SCHED::ALL", PAPI_SDE_SUM));
        OK(papi_sde_add_counter_to_group(library, name, i % 2 ? "ODD" : "EVEN", PAPI_SDE_SUM));
        pthread_mutex_unlock(&runtime_lock);
    }
    return unused;
}

TEST(parsec_groups_callbacks_from_many_threads)
{
    pthread_t threads[4];

    for (int i = 0; i < COUNT_OF(threads); i++)
        threads[i] = spawn(register_queues, NULL);
    for (int i = 0; i < COUNT_OF(threads); i++)
        join(threads[i]);
    EQ(papi_sde_describe_counter(library, "SCHED::QUEUE=<QID>", "A queue."), SDE_EINVAL);
    EQ(read_once("SCHED::QUEUE=<2>/0"), 3);
    EQ(read_once("ODD"), 6);

    int set = started("SCHED::ALL");

    pthread_mutex_lock(&runtime_lock);
    OK(papi_sde_unregister_counter(library, "SCHED::ALL"));
    OK(papi_sde_shutdown(library));
    OK(papi_sde_unregister_counter(NULL, "ODD"));
    pthread_mutex_unlock(&runtime_lock);
    EQ(stop(set), 10);
}

TEST(ginkgo_registers_on_its_hot_path_in_a_library_per_logger)
{
    static long long counts[3000];
    int set = started("@logger7::allocation::2999");
    papi_handle_t logger = NULL;
    char name[64];

    for (int i = 0; i < 8; i++) {
        snprintf(name, sizeof name, "logger%d", i);
        logger = papi_sde_init(name);
    }
    for (int step = 0; step < 3 * COUNT_OF(counts); step++) {
        int i = step % COUNT_OF(counts);
        void *recorder = NULL;

        snprintf(name, sizeof name, "allocation::%d", i);
        REQUIRE(!papi_sde_register_counter(logger, name, PAPI_SDE_INSTANT, 0, &counts[i]));
        counts[i]++;
        REQUIRE(!papi_sde_create_recorder(logger, "residual", sizeof(double),
                                          papi_sde_compare_double, &recorder));
        REQUIRE(!papi_sde_record(recorder, sizeof(double), &(double){step}));
    }
    EQ(stop(set), 3);
    EQ(read_once("@logger7::residual:CNT"), 9000);
    OK(papi_sde_shutdown(logger));
    OK(papi_sde_unregister_counter(logger, "residual"));
    OK(papi_sde_register_counter(logger, "after", PAPI_SDE_INSTANT, 0, counts));
    ck_assert_ptr_null(papi_sde_get_counter_handle(logger, "after"));
}

TEST(magma_repeats_everything_at_each_solve)
{
    static long long iterations, impostor = 99;
    int set = started("iterations");

    for (int solve = 0; solve < 3; solve++) {
        ck_assert_ptr_eq(papi_sde_init("L"), library);
        export_variable("iterations", PAPI_SDE_DELTA, solve ? &impostor : &iterations);
        OK(papi_sde_describe_counter(library, "iterations", "Iterations so far."));
        iterations += 10;
    }
    EQ(stop(set), 30);
}

TEST(listing_hooks_pass_nulls_through_a_full_table)
{
    papi_sde_fptr_struct_t sde = {0};
    void *slots[sizeof sde / sizeof(void *)];

    POPULATE_SDE_FPTR_STRUCT(sde);
    memcpy(slots, &sde, sizeof sde);
    for (int i = 0; i < COUNT_OF(slots); i++)
        ck_assert_ptr_nonnull(slots[i]);
    OK(sde.register_counter(library, "v", PAPI_SDE_DELTA, PAPI_SDE_int, NULL));
    OK(sde.register_counter_cb(library, "f", PAPI_SDE_DELTA, PAPI_SDE_int, NULL, NULL));
    OK(sde.add_counter_to_group(library, "v", "g", PAPI_SDE_SUM));
    OK(sde.create_counter(library, "c", PAPI_SDE_DELTA, NULL));
    OK(sde.create_recorder(library, "r", sizeof(int), NULL, NULL));
    OK(sde.create_counting_set(library, "s", NULL));
    EQ(read_once("v"), -1);
    EQ(read_once("f"), -1);
    EQ(read_once("g"), 0);
}

static pthread_barrier_t turn;

static void *
read_then_reset(void *number)
{
    int set = started("c");

    for (int region = 0; region < 20; region++) {
        pthread_barrier_wait(&turn);
        bump(new_counter("c"), (intptr_t)number);
        pthread_barrier_wait(&turn);
        EQ(value_of(set), 1 + 2 + 3);
        OK(PAPI_reset(set));
    }
    EQ(stop(set), 0);
    return NULL;
}

TEST(tau_and_caliper_keep_a_set_per_thread)
{
    pthread_t threads[3];

    init_papi_threads();
    code_of("c");
    pthread_barrier_init(&turn, NULL, COUNT_OF(threads));
    for (intptr_t i = 0; i < COUNT_OF(threads); i++)
        threads[i] = spawn(read_then_reset, (void *)(i + 1));
    for (int i = 0; i < COUNT_OF(threads); i++)
        join(threads[i]);
}

TEST(papis_examples_use_long_names_with_spaces)
{
    static long long delta = 40, instant = 2;
    char name[200] = "a name with spaces ";

    memset(name + strlen(name), 'x', 160);
    export_variable(name, PAPI_SDE_DELTA, &delta);
    export_variable("now", PAPI_SDE_INSTANT, &instant);
    OK(papi_sde_add_counter_to_group(library, name, "mixed group", PAPI_SDE_SUM));
    OK(papi_sde_add_counter_to_group(library, "now", "mixed group", PAPI_SDE_SUM));

    int set = set_of(name);
    long long values[2];

    OK(PAPI_add_event(set, code_of("mixed group")));
    OK(PAPI_start(set));
    delta += 3;
    OK(PAPI_stop(set, values));
    EQ(values[0], 3);
    EQ(values[1], 5);
}
