/* One thread steps through an operation, and another forks at each state that memory passes
 * through. In every child, the operation has happened or it has not, it can be repeated, and the
 * rest is intact. */
#include <limits.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"
#include "stepper.h"

enum {
    NOT_HAPPENED = 10, /* the exit statuses of a child */
    HAPPENED,
    RECORDS = 5,
};

struct operation {
    void (*prepare)(void); /* may be NULL */
    void (*run)(void);
    bool (*has_happened)(void); /* aborts if it finds the operation half done */
};

static void *bystander, *counter, *recorder, *set;
static papi_handle_t other_library;
static struct sde_reader *reader;
static atomic_llong in_program = 7, *variable = &in_program;
static int keys;

static bool
is_either(long long value, long long before, long long after)
{
    REQUIRE(value == before || value == after);
    return value == after;
}

static int
count_events(const char *glob)
{
    int count = 0;

    for (const struct sde_event *event = NULL; (event = sde_event_next(event, glob));)
        count++;
    return count;
}

/* Whether the event is there, on which enumeration and look-up by name must agree. */
static bool
exists(void)
{
    bool is_listed = is_either(count_events("L::e"), 0, 1);

    REQUIRE(is_listed == (papi_sde_get_counter_handle(library, "e") != NULL));
    return is_listed;
}

static long long
change_from_increment(void *handle)
{
    long long before = integer_of(reader);

    bump(handle, 1);
    return integer_of(reader) - before;
}

/* ---- Registration and removal ---- */

static void
create_counter(void)
{
    counter = new_counter("e");
}

static bool
counter_works(void)
{
    if (!exists())
        return false;

    long long before = total_of("L::e");

    bump(papi_sde_get_counter_handle(library, "e"), 1);
    REQUIRE(total_of("L::e") == before + 1);
    return true;
}

static void
move_variable_to_heap(void)
{
    variable = malloc(sizeof *variable);
    REQUIRE(variable);
    *variable = 7;
}

static void
register_variable(void)
{
    REQUIRE(!papi_sde_register_counter(library, "e", PAPI_SDE_INSTANT, 0, (void *)variable));
}

static bool
variable_works(void)
{
    REQUIRE(!exists() || total_of("L::e") == 7);
    return exists();
}

static int (*comparator)(const void *, const void *) = papi_sde_compare_int;

static void
create_recorder(void)
{
    REQUIRE(!papi_sde_create_recorder(library, "e", sizeof(int), comparator, &recorder));
}

static int
compare_ints(const void *left, const void *right)
{
    return papi_sde_compare_int(left, right);
}

static void
use_own_comparator(void)
{
    comparator = compare_ints;
}

static bool
recorder_works(void)
{
    int element = 4;

    REQUIRE(count_events("L::e:*") == (exists() ? 6 : 0));
    if (!exists())
        return false;
    create_recorder(); /* for its handle */
    REQUIRE(!papi_sde_record(recorder, sizeof element, &element) && total_of("L::e:MAX") == 4);
    return true;
}

static void
unregister(void)
{
    papi_sde_unregister_counter(library, "e"); /* an error when repeated */
}

static void
count_with_a_reader_open(void)
{
    create_counter();
    reader = reader_of("L::e", 0);
    bump(counter, 3);
}

static void
count_and_unregister(void)
{
    count_with_a_reader_open();
    unregister();
}

static bool
counter_is_live(void)
{
    static long long expected = 3;

    REQUIRE(integer_of(reader) == expected && change_from_increment(counter) == exists());
    expected += exists();
    return exists();
}

static bool
counter_is_gone(void)
{
    return !counter_is_live();
}

static void
register_variable_in_a_group(void)
{
    register_variable();
    REQUIRE(!papi_sde_add_counter_to_group(library, "e", "g", PAPI_SDE_SUM));
    reader = reader_of("L::e", 0);
}

static bool
variable_is_gone(void)
{
    REQUIRE(integer_of(reader) == 7 && total_of("L::g") == (exists() ? 7 : 0));
    return !exists();
}

static void
fill_other_library(void)
{
    other_library = papi_sde_init("M");
    REQUIRE(!papi_sde_create_counter(other_library, "c", PAPI_SDE_DELTA, &counter));
    REQUIRE(!papi_sde_register_counter(other_library, "v", PAPI_SDE_INSTANT, 0, (void *)variable));
    reader = reader_of("M::v", 0);
}

static void
shut_down(void)
{
    REQUIRE(!papi_sde_shutdown(other_library));
}

static bool
library_is_gone(void)
{
    REQUIRE(integer_of(reader) == 7);
    return is_either(count_events("M::*"), 2, 0);
}

/* ---- Groups and disabling ---- */

static void
add_to_group(void)
{
    REQUIRE(!papi_sde_add_counter_to_group(library, "e", "g", PAPI_SDE_SUM));
}

static void
open_group_of_another(void)
{
    create_counter();
    new_counter("another");
    REQUIRE(!papi_sde_add_counter_to_group(library, "another", "g", PAPI_SDE_SUM));
    reader = reader_of("L::g", 0);
}

static bool
is_member(void)
{
    return is_either(change_from_increment(counter), 0, 1);
}

static bool
group_exists(void)
{
    bool is_listed = is_either(count_events("L::g"), 0, 1);

    REQUIRE(!is_listed || total_of("L::g") == 7);
    return is_listed;
}

static void
open_counter_of_other_library(void)
{
    other_library = papi_sde_init("M");
    REQUIRE(!papi_sde_create_counter(other_library, "c", PAPI_SDE_DELTA, &counter));
    reader = reader_of("M::c", 0);
    bump(counter, 1);
}

static void
disable(void)
{
    REQUIRE(!papi_sde_disable(other_library));
}

static bool
is_disabled(void)
{
    return is_either(change_from_increment(counter), 1, 0);
}

/* ---- Counting sets ---- */

static void
insert(int key)
{
    REQUIRE(!papi_sde_counting_set_insert(set, sizeof key, sizeof key, &key, 0));
}

static void
create_set(const char *name, int size)
{
    REQUIRE(!papi_sde_create_counting_set(library, name, &set));
    for (keys = 0; keys < size; keys++)
        insert(keys);
}

/* The set holds the keys below `keys`. Every count stays at 1, or the set has lost track of one. */
static long long
distinct_keys(void)
{
    uint64_t total, distinct, highest;

    REQUIRE(!sde_event_set_counts(sde_event_next(NULL, "L::e"), &total, &distinct, &highest, 1));
    REQUIRE(total == distinct && highest <= 1);
    return (long long)distinct;
}

static void
remove_key(int key)
{
    REQUIRE(!papi_sde_counting_set_remove(set, sizeof key, &key, 0));
}

/* Finds each key that the operation does not concern, by taking it out and putting it back. */
static long long
distinct_keys_with_all_found(int first, int end)
{
    long long distinct = distinct_keys();

    for (int key = first; key < end; key++)
        remove_key(key);
    REQUIRE(distinct_keys() == distinct - (end - first));
    for (int key = first; key < end; key++)
        insert(key);
    return distinct;
}

static void
insert_next(void)
{
    insert(keys);
}

/* The size at which a set grows is learnt from a trial set: that insert costs by far the most. */
static void
fill_set_to_the_brim(void)
{
    long least = LONG_MAX, most = 0;
    int brim = 0;

    for (create_set("trial", 1); keys < 40; keys++) {
        long cost = count_instructions(insert_next);

        least = cost < least ? cost : least;
        if (cost > most) {
            most = cost;
            brim = keys;
        }
    }
    ck_assert_int_gt(most, 2 * least);
    create_set("e", brim);
}

static bool
is_inserted(void)
{
    bool is_in = is_either(distinct_keys_with_all_found(0, keys), keys, keys + 1);

    remove_key(keys);
    REQUIRE(distinct_keys() == keys);
    if (is_in)
        insert_next();
    return is_in;
}

static void
fill_set(void)
{
    create_set("e", 24);
}

static void
remove_first(void)
{
    remove_key(0);
}

static bool
is_removed(void)
{
    return is_either(distinct_keys_with_all_found(1, keys), keys, keys - 1);
}

/* ---- Recorders ---- */

static void
record(int element)
{
    REQUIRE(!papi_sde_record(recorder, sizeof element, &element));
}

/* The read in the middle leaves a sorted copy, which the next read has to bring up to date. */
static void
fill_recorder(void)
{
    create_recorder();
    reader = reader_of("L::e:MED", 0);
    record(50);
    record(10);
    integer_of(reader);
    record(40);
    record(20);
    record(30);
}

static void
reset_recorder(void)
{
    REQUIRE(!papi_sde_reset_recorder(recorder));
}

static bool
is_empty(void)
{
    if (!is_either(total_of("L::e:CNT"), RECORDS, 0)) {
        REQUIRE(integer_of(reader) == 30);
        return false;
    }
    record(99);
    REQUIRE(integer_of(reader) == 99 && total_of("L::e:MIN") == 99);
    reset_recorder();
    return true;
}

static bool is_median_read;

static void
read_median(void)
{
    REQUIRE(integer_of(reader) == 30);
    is_median_read = true;
}

static bool
has_read_median(void)
{
    REQUIRE(total_of("L::e:CNT") == RECORDS);
    REQUIRE(total_of("L::e:MIN") == 10 && total_of("L::e:MAX") == 50);
    return is_median_read;
}

/* ---- Regions and families ---- */

static struct sde_region *region;
static struct sde_family *family;

static void
create_region(void)
{
    REQUIRE(!sde_region_create(library, "e", &region));
}

static void
make_entry(void)
{
    pass_through(region);
}

/* The end comes first, to show that this thread has not been given a lost thread's open entry. */
static void
check_entry_counts_once(void)
{
    long long entries = total_of("L::e:CNT"), errors = total_of("libsde::region_errors");

    sde_region_end(region);
    make_entry();
    REQUIRE(total_of("L::e:CNT") == entries + 1 && total_of("libsde::region_errors") == errors + 1);
}

static bool
region_works(void)
{
    REQUIRE(count_events("L::e:*") == (exists() ? 3 : 0));
    if (!exists())
        return false;
    create_region(); /* for its handle */
    check_entry_counts_once();
    return true;
}

static void
enter_new_region(void)
{
    create_region();
    make_entry();
    reader = reader_of("L::e:CNT", 0);
}

static bool
has_made_entry(void)
{
    bool is_counted = is_either(integer_of(reader), 0, 1);

    check_entry_counts_once();
    REQUIRE(!sde_reader_reset(reader));
    return is_counted;
}

/* One place is left. */
static void
start_family(void)
{
    REQUIRE(!sde_family_create(library, "e", "key", &family) && !sde_family_set_limit(family, 2));
    reader = reader_of("L::e", 0);
    counter = sde_family_counter(family, "a");
    bump(counter, 3);
}

static void
make_member(void)
{
    REQUIRE(sde_family_counter(family, "b"));
}

static bool
member_works(void)
{
    bool is_listed = is_either(count_events("L::e{b}"), 0, 1);
    size_t members;

    REQUIRE(!sde_event_members(sde_event_find("L::e"), NULL, 0, &members));
    REQUIRE(members == 1u + is_listed && change_from_increment(counter) == 1);
    if (is_listed) {
        long long before = total_of("L::e{b}");

        REQUIRE(change_from_increment(sde_family_counter(family, "b")) == 1);
        REQUIRE(total_of("L::e{b}") == before + 1);
    }
    return is_listed;
}

static bool
family_is_gone(void)
{
    REQUIRE(integer_of(reader) == 3 && count_events("L::e{a}") == exists());
    REQUIRE(sde_family_counter(family, "a") == (exists() ? counter : NULL));
    return !exists();
}

/* ---- The forks ---- */

static const struct operation *operation;
static sem_t fork_wanted, fork_made;
static atomic_llong is_over, children[2];

static int
examine_child(void)
{
    bool had_happened = operation->has_happened();

    /* Only an insert would count twice. */
    if (!had_happened || operation->run != insert_next)
        operation->run();
    REQUIRE(operation->has_happened());
    bump(bystander, 1);
    REQUIRE(total_of("L::bystander") == 6 && total_of("L::first") == 7);
    bump(new_counter("in_child"), 1);
    REQUIRE(total_of("L::in_child") == 1 && !papi_sde_unregister_counter(library, "in_child"));
    return had_happened ? HAPPENED : NOT_HAPPENED;
}

static void *
fork_on_request(void *unused)
{
    bump(bystander, 2);
    while (sem_wait(&fork_wanted) == 0 && !is_over) {
        int status = -1;
        pid_t child = fork();

        if (child == 0)
            _exit(examine_child());
        sem_post(&fork_made);
        REQUIRE(waitpid(child, &status, 0) == child && WIFEXITED(status));
        children[is_either(WEXITSTATUS(status), NOT_HAPPENED, HAPPENED)]++;
    }
    return unused;
}

static void
have_the_other_thread_fork(void)
{
    sem_post(&fork_wanted);
    REQUIRE(sem_wait(&fork_made) == 0);
}

static void
fork_throughout(struct operation tested)
{
    operation = &tested;
    bystander = new_counter("bystander");
    bump(bystander, 3);
    /* The first variable in an object takes libc's own lock on the exit hooks. */
    export_variable("first", PAPI_SDE_INSTANT, (long long *)&in_program);
    if (tested.prepare)
        tested.prepare();
    sem_init(&fork_wanted, 0, 0);
    sem_init(&fork_made, 0, 0);

    pthread_t forker = spawn(fork_on_request, NULL);

    intrude_at_every_state(tested.run, have_the_other_thread_fork);
    is_over = 1;
    sem_post(&fork_wanted);
    join(forker);
    operation = NULL;
    ck_assert_int_gt(children[false], 0);
    ck_assert_int_gt(children[true], 0);
    ck_assert(tested.has_happened());
}

#define FORK_TEST(name, prepare, run, has_happened)                                                \
    TEST(a_child_survives_##name)                                                                  \
    {                                                                                              \
        fork_throughout((struct operation){prepare, run, has_happened});                           \
    }

FORK_TEST(creating_a_counter, NULL, create_counter, counter_works)
FORK_TEST(registering_a_variable, NULL, register_variable, variable_works)
FORK_TEST(registering_a_heap_variable, move_variable_to_heap, register_variable, variable_works)
FORK_TEST(creating_a_recorder, NULL, create_recorder, recorder_works)
FORK_TEST(creating_a_recorder_with_a_comparator, use_own_comparator, create_recorder, exists)
FORK_TEST(a_revival, count_and_unregister, create_counter, counter_is_live)
FORK_TEST(unregistering_a_counter, count_with_a_reader_open, unregister, counter_is_gone)
FORK_TEST(unregistering_a_member, register_variable_in_a_group, unregister, variable_is_gone)
FORK_TEST(a_shutdown, fill_other_library, shut_down, library_is_gone)
FORK_TEST(creating_a_group, register_variable, add_to_group, group_exists)
FORK_TEST(adding_to_a_group, open_group_of_another, add_to_group, is_member)
FORK_TEST(disabling, open_counter_of_other_library, disable, is_disabled)
FORK_TEST(an_insert_that_grows_a_set, fill_set_to_the_brim, insert_next, is_inserted)
FORK_TEST(a_removal_from_a_set, fill_set, remove_first, is_removed)
FORK_TEST(resetting_a_recorder, fill_recorder, reset_recorder, is_empty)
FORK_TEST(reading_a_quantile, fill_recorder, read_median, has_read_median)
FORK_TEST(creating_a_region, NULL, create_region, region_works)
FORK_TEST(an_entry_of_a_region, enter_new_region, make_entry, has_made_entry)
FORK_TEST(making_a_member_of_a_family, start_family, make_member, member_works)
FORK_TEST(unregistering_a_family, start_family, unregister, family_is_gone)
