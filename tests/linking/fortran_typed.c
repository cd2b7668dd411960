/* Reads what fortran_typed_producer.f90 counts. */
#include "malloc_wrapper.h"
#include "papi_sets.h"

int typed_register(void);
void typed_constants(int *constants);
void typed_work(int peer);
int typed_work_in_parallel(int rounds);
int typed_odd_values(void);
int typed_read(void);

TEST(the_constants_are_those_of_the_header)
{
    const int wanted[] = {SDE_ENOEVNT,
                          SDE_AGGREGATE_SUM,
                          SDE_AGGREGATE_MIN,
                          SDE_AGGREGATE_MAX,
                          SDE_AGGREGATE_MEAN,
                          SDE_WAIT,
                          SDE_FROM_BEGINNING,
                          SDE_NO_CALLBACKS,
                          SDE_KEEP_REMOVED,
                          SDE_TYPE_NONE,
                          SDE_TYPE_INTEGER,
                          SDE_TYPE_REAL,
                          sizeof(struct sde_value)};
    int got[COUNT_OF(wanted)];

    typed_constants(got);
    ck_assert_mem_eq(got, wanted, sizeof wanted);
}

TEST(units_and_labels_lose_their_trailing_blanks)
{
    int64_t value;

    OK(typed_register());

    const struct sde_event *phase = sde_event_next(NULL, "L::phase");

    ck_assert_str_eq(sde_event_unit(sde_event_next(NULL, "L::h")), "us");
    ck_assert_str_eq(sde_event_label(phase, 0, &value), "solve");
    EQ(value, -2);
    ck_assert_str_eq(sde_event_label(phase, 1, &value), "done");
    EQ(value, 1LL << 40);
}

TEST(openmp_threads_count_exactly)
{
    const int rounds = 20000;
    char name[16];

    OK(typed_register());

    int entries = started("r:CNT");

    EQ(typed_work_in_parallel(rounds), 4);
    EQ(stop(entries), 4 * rounds);
    EQ(read_once("h:SUM"), 4 * rounds * ((1LL << 32) + 1));
    EQ(total_of("libsde::region_errors"), 0);
    for (int peer = 0; peer < 4; peer++) {
        snprintf(name, sizeof name, "L::f{%d}", peer);
        EQ(total_of(name), rounds);
        snprintf(name, sizeof name, "L::f{%c}", 'a' + peer);
        EQ(total_of(name), 2 * rounds);
    }
}

#ifdef WRAPS_MALLOC
static int allocations;

static void
count_allocation(void)
{
    allocations++;
}

TEST(the_hot_paths_allocate_nothing)
{
    OK(typed_register());
    typed_work(1);
    hook_allocations(count_allocation);
    typed_work(1);
    hook_allocations(NULL);
    EQ(allocations, 0);
    EQ(total_of("L::f"), 6);
}
#endif

TEST(odd_values_and_errors)
{
    OK(typed_register());
    OK(typed_odd_values());
    EQ(total_of("L::f{-9223372036854775808}"), 1);
    EQ(total_of("L::f{-10}"), 2);
    EQ(total_of("L::f{ a b}"), 3);
    EQ(total_of("L::f{...}"), 4 + 5 + 6);
}

TEST(readers)
{
    OK(typed_register());
    OK(typed_read());
}
