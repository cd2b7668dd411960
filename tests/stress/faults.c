/* Fails each allocation of a whole scenario in turn: once, and then from there on. Each call must
 * succeed, or return SDE_ENOMEM and succeed when repeated with memory back. */
#include <limits.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "papi_sets.h"

enum {
    NO_FAULT_FIRED = 77,
    MEMBERS = 30, /* enough for a reader's table of members to grow */
    VALUES = 13,  /* likewise for a family's table */
};

/* QEMU translates the whole scenario afresh in each child, and ThreadSanitizer forks slowly. */
#if defined(IS_EMULATED) || defined(__SANITIZE_THREAD__)
#define FAULT_STRIDE 7
#else
#define FAULT_STRIDE 1
#endif

static atomic_long allocations_left, faults;
static bool is_persistent, is_second_scenario;
static atomic_bool is_spared;
static atomic_llong crossings;
static long long *left_allocated; /* by the last run of the scenario, which is in a child */

static bool
allocation_fails(void)
{
    if (is_spared)
        return false;

    long left = --allocations_left;
    bool fails = left == 0 || (left < 0 && is_persistent);

    faults += fails;
    return fails;
}

/* `unchanged` must hold after a failure. */
#define SURVIVES(call, unchanged)                                                                  \
    do {                                                                                           \
        long faults_before = faults;                                                               \
        int result = (call);                                                                       \
                                                                                                   \
        if (result != SDE_OK) {                                                                    \
            REQUIRE(result == SDE_ENOMEM && faults > faults_before);                               \
            is_spared = true;                                                                      \
            REQUIRE((unchanged) && (call) == SDE_OK);                                              \
            is_spared = false;                                                                     \
        }                                                                                          \
    } while (0)

static bool
is_absent(const char *glob)
{
    return !sde_event_next(NULL, glob);
}

static long long
spared_total(const char *name)
{
    bool before = atomic_exchange(&is_spared, true);
    long long total = total_of(name);

    is_spared = before;
    return total;
}

static void
count_crossings(struct sde_watch *watch, uint64_t vector, uint64_t crossed, void *address,
                void *user)
{
    (void)watch, (void)vector, (void)address, (void)user;
    crossings += (long long)crossed;
}

static void
count_with_thresholds(void)
{
    const struct sde_threshold thresholds[] = {{"L::c", 10}, {"L::later", 1}};
    struct sde_watch *watch = NULL;
    void *counter = NULL;

    SURVIVES(papi_sde_init("F") ? SDE_OK : SDE_ENOMEM, true);
    SURVIVES(papi_sde_create_counter(library, "c", PAPI_SDE_DELTA, &counter),
             is_absent("L::c") && !counter);
    SURVIVES(papi_sde_describe_counter(library, "c", "text"),
             !*sde_event_description(sde_event_next(NULL, "L::c")));
    SURVIVES(sde_set_label(library, "c", 1, "one"),
             !sde_event_label(sde_event_next(NULL, "L::c"), 0, NULL));
    SURVIVES(sde_watch_open(&watch, thresholds, 2, SDE_WAIT, count_crossings, NULL), !watch);

    int set = set_of("c");

    SURVIVES(PAPI_overflow(set, code_of("c"), 7, 0, count_call), true);
    is_spared = true; /* the test below fails a start */
    REQUIRE(PAPI_start(set) == PAPI_OK);
    is_spared = false;
    bump(counter, 50);
    bump_on_threads(counter, 25, 2);
    REQUIRE(stop(set) == 100 && calls == 14 && crossings == 10);
    sde_watch_close(watch);
    SURVIVES(sde_watch_open(&watch, thresholds, 1, SDE_PER_THREAD, count_crossings, NULL), true);
    bump(counter, 100);
    sde_watch_close(watch);
    REQUIRE(crossings == 20 && spared_total("L::c") == 200);
}

static void
read_a_group(void)
{
    static long long variables[MEMBERS];
    const char *names[] = {"L::g:MILLI"};
    struct sde_reader *reader = NULL;
    struct sde_value first, second;

    for (int i = 0; i < MEMBERS; i++) {
        char name[16];

        snprintf(name, sizeof name, "v%d", i);
        SURVIVES(papi_sde_register_counter(library, name, PAPI_SDE_DELTA, 0, &variables[i]),
                 !papi_sde_get_counter_handle(library, name));
        SURVIVES(papi_sde_add_counter_to_group(library, name, "g", PAPI_SDE_SUM),
                 i || is_absent("L::g"));
        if (i == 0)
            SURVIVES(sde_reader_open(&reader, names, 1, 0), !reader);
        variables[i]++;
    }
    sde_reader_take(reader, &first);
    is_spared = true;
    sde_reader_take(reader, &second);
    is_spared = false;
    REQUIRE(first.integer + second.integer == 1000 * MEMBERS);
    papi_sde_unregister_counter(library, "g");
    sde_reader_close(reader);
}

static void
fill_collections(void)
{
    struct sde_histogram *histogram = NULL;
    void *recorder = NULL, *set = NULL;

    SURVIVES(papi_sde_create_recorder(library, "r", 8, papi_sde_compare_long_long, &recorder),
             is_absent("L::r*"));
    SURVIVES(papi_sde_create_counting_set(library, "s", &set), is_absent("L::s"));
    SURVIVES(sde_histogram_create(library, "h", &histogram), is_absent("L::h*"));
    is_spared = true;

    int event_set = started("s");
    struct sde_reader *median = reader_of("L::r:MED", 0);
    struct sde_value value;

    is_spared = false;
    for (long long i = 0; i < 41; i++) {
        const long long element[2] = {i % 10, i};

        SURVIVES(papi_sde_record(recorder, sizeof i, &i), spared_total("L::r:CNT") == i);
        SURVIVES(papi_sde_counting_set_insert(set, sizeof element, sizeof i, element, 0), true);
        SURVIVES(sde_histogram_record(histogram, i), spared_total("L::h:CNT") == i);
        sde_reader_read(median, &value);
        REQUIRE(value.type == SDE_TYPE_NONE ? faults > 0 : value.integer == (i + 1) / 2);
    }

    long long listed = free_set_list(accum_of(event_set), NULL);

    is_spared = true;
    REQUIRE(listed + free_set_list(stop(event_set), NULL) == 41);
    REQUIRE(integer_of(median) == 20 && total_of("L::h:SUM") == 820);
    is_spared = false;
    sde_reader_close(median);
}

/* An entry that finds no memory for its thread's stack is an error, and is not counted. */
static void *
enter_three_times(void *region)
{
    for (int i = 0; i < 3; i++)
        pass_through(region);
    return NULL;
}

static void
time_a_region(void)
{
    struct sde_region *region = NULL;

    SURVIVES(sde_region_create(library, "t", &region), is_absent("L::t*") && !region);

    long earlier_faults = faults;

    enter_three_times(region);
    join(spawn(enter_three_times, region));

    long long errors = spared_total("libsde::region_errors");

    REQUIRE(spared_total("L::t:CNT") + errors == 6 && errors <= faults - earlier_faults);
    REQUIRE(spared_total("L::t:TIME") >= spared_total("L::t:MAX"));
}

/* With no memory for a value's own member, its count may go to the shared one. */
static void
fill_a_family(void)
{
    struct sde_family *family = NULL;
    long long shared = 0;
    size_t members;

    SURVIVES(sde_family_create(library, "f", "key", &family), is_absent("L::f*") && !family);
    for (int i = 0; i < VALUES; i++) {
        char value[] = {(char)('a' + i), '\0'}, name[16];
        long earlier_faults = faults;

        is_spared = i > 1 && i < VALUES - 1; /* these would repeat the second */

        void *counter = sde_family_counter(family, value);

        is_spared = false;
        snprintf(name, sizeof name, "L::f{%s}", value);
        if (is_absent(name)) {
            REQUIRE(faults > earlier_faults);
            sde_counter_add(counter, 1);
            shared += counter != NULL;
            is_spared = true;
            counter = sde_family_counter(family, value);
            is_spared = false;
        }
        sde_counter_add(counter, 1);
        REQUIRE(spared_total(name) == 1 && spared_total("L::f") == i + 1 + shared);
    }
    REQUIRE(!sde_event_members(sde_event_find("L::f"), NULL, 0, &members));
    REQUIRE(members == VALUES + (size_t)(shared > 0));
    is_spared =
        true; /* every run ends with the same events, so that their memory can be compared */
    REQUIRE(sde_family_counter(family, NULL));
    is_spared = false;
}

/* It ends by exit, so that a leak checker sees what PAPI's reads took from the heap. */
static void
run_scenario(void)
{
    sdei_allocation_fails = allocation_fails;
    if (is_second_scenario) {
        time_a_region();
        fill_a_family();
    } else {
        count_with_thresholds();
        read_a_group();
        fill_collections();
    }
    papi_sde_shutdown(library);
    is_spared = true;
    PAPI_shutdown();
    *left_allocated = sdei_bytes_to_free();
    exit(faults ? EXIT_SUCCESS : NO_FAULT_FIRED);
}

/* A scenario costs the square of its length, so two short ones are quicker than one long one. */
TEST_EACH(every_allocation_may_fail, 4)
{
    long nth = 0;
    int status;

    init_papi();
    is_persistent = _i % 2;
    is_second_scenario = _i / 2;
    left_allocated = mmap(NULL, sizeof *left_allocated, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    allocations_left = LONG_MAX;
    in_child(run_scenario);

    long long without_faults = *left_allocated; /* tables that only grow */

    do {
        nth += FAULT_STRIDE;
        allocations_left = nth;
        status = in_child(run_scenario);
        ck_assert_msg(*left_allocated <= without_faults, "allocation %ld leaks", nth);
    } while (status == 0);
    ck_assert_msg(WIFEXITED(status) && WEXITSTATUS(status) == NO_FAULT_FIRED, "allocation %ld",
                  nth);
    ck_assert_int_gt(nth, is_second_scenario ? 20 : 100);
}

TEST(a_start_without_memory_is_an_error)
{
    new_counter("c");

    int set = set_of("c");

    allocations_left = 1;
    sdei_allocation_fails = allocation_fails;
    EQ(PAPI_start(set), PAPI_ENOMEM);
}

static void
use_everything_once(void)
{
    const struct sde_threshold threshold = {"L::g:THREAD", 10};
    const long long element[4] = {1};
    struct sde_watch *watch;
    struct sde_region *region;
    struct sde_family *family;
    void *recorder, *set;

    papi_sde_init("L");
    OK(sde_region_create(library, "t", &region));
    OK(sde_family_create(library, "f", "key", &family));
    pass_through(region);
    bump(sde_family_counter(family, "a"), 1);
    bump(new_counter("c"), 1);
    OK(papi_sde_add_counter_to_group(library, "c", "inner", PAPI_SDE_SUM));
    OK(papi_sde_add_counter_to_group(library, "inner", "g", PAPI_SDE_SUM));
    OK(papi_sde_add_counter_to_group(library, "inner", "other", PAPI_SDE_SUM));
    OK(papi_sde_create_recorder(library, "r", 8, papi_sde_compare_long_long, &recorder));
    OK(papi_sde_create_counting_set(library, "s", &set));
    OK(sde_watch_open(&watch, &threshold, 1, 0, count_crossings, NULL));

    struct sde_reader *group = reader_of("L::g:THREAD", 0), *median = reader_of("L::r:MED", 0);
    int event_set = set_of("s");

    OK(PAPI_add_event(event_set, code_of("c")));
    arm(event_set, "c", 5, count_call);
    OK(PAPI_start(event_set));
    for (uint32_t i = 0; i < 1000; i++) {
        REQUIRE(papi_sde_record(recorder, 8, element) == SDE_OK && integer_of(median) == 1);
        REQUIRE(papi_sde_counting_set_insert(set, sizeof element, 8, element, i) == SDE_OK);
    }
    EQ(free_set_list(value_of(event_set), NULL), 1000);
    OK(papi_sde_shutdown(library));
    EQ(free_set_list(stop(event_set), NULL), 1000);
    OK(PAPI_cleanup_eventset(event_set));
    sde_watch_close(watch);
    sde_reader_close(group);
    sde_reader_close(median);
}

/* Leak checkers cannot see into libsde's own allocator. */
TEST(what_is_closed_or_removed_gives_its_memory_back)
{
    use_everything_once();

    long long before = sdei_bytes_to_free();

    use_everything_once();
    EQ(sdei_bytes_to_free(), before);
}
