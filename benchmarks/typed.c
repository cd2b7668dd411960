/* Workloads on sde.h, the machine's limits, and how cost and memory grow. */
#include <pthread.h>
#include <sde.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "harness.h"

int empty_call(void *counter, long long amount);

static void *counter;
static struct sde_histogram *histogram;
static struct sde_reader *reader;
static volatile long long plain;
static long long total;

static long long
value_of(const char *name)
{
    struct sde_value value = {0};

    check_count(sde_reader_open(&reader, &name, 1, SDE_FROM_BEGINNING), SDE_OK);
    sde_reader_read(reader, &value);
    return value.integer;
}

static void
create_counter(void)
{
    papi_sde_create_counter(papi_sde_init("B"), "c", PAPI_SDE_DELTA, &counter);
}

static void
call_empty(long times)
{
    long long made = 0;

    for (void *argument = counter; times > 0; times--)
        made += empty_call(argument, 1);
    total = made;
}

static double
empty(long threads)
{
    double each = time_per_operation(call_empty, 20000000, threads);

    check_count(total, 20000000);
    return each;
}

static void
add_plain(long times)
{
    for (; times > 0; times--)
        plain++;
}

static double
volatile_increment(long threads)
{
    double each = time_per_operation(add_plain, 100000000, threads);

    check_count(plain, 100000000);
    return each;
}

static void
add_inline(long times)
{
    for (void *own = counter; times > 0; times--)
        sde_counter_add(own, 1);
}

static double
inline_increment(long threads)
{
    create_counter();

    double each = time_per_operation(add_inline, 100000000, threads);

    check_count(value_of("B::c"), 100000000 * threads);
    return each;
}

static void
add_by_call(long times)
{
    for (void *own = counter; times > 0; times--)
        papi_sde_inc_counter(own, 1);
}

static void
count_crossings(struct sde_watch *watch, uint64_t vector, uint64_t crossings, void *address,
                void *user)
{
    (void)watch, (void)vector, (void)address, (void)user;
    total += (long long)crossings;
}

static double
time_watch(unsigned flags)
{
    struct sde_watch *watch;

    create_counter();
    sde_watch_open(&watch, &(struct sde_threshold){"B::c", 1}, 1, flags, count_crossings, NULL);

    double each = time_per_operation(add_by_call, 4000000, 1);

    check_count(total, 4000000);
    return each;
}

static double
watch_call(long is_per_thread)
{
    return time_watch(is_per_thread ? SDE_PER_THREAD : 0);
}

static void
record_values(long times)
{
    struct sde_histogram *own = histogram;

    for (long long value = 0; times > 0; times--, value = next_key(value, 50000))
        sde_histogram_record(own, value);
}

static double
histogram_record(long threads)
{
    sde_histogram_create(papi_sde_init("B"), "h", &histogram);

    double each = time_per_operation(record_values, 10000000, threads);

    check_count(value_of("B::h:CNT"), 10000000 * threads);
    return each;
}

static void
read_clock_twice(long times)
{
    struct timespec start, end;

    for (; times > 0; times--) {
        clock_gettime(CLOCK_MONOTONIC, &start);
        clock_gettime(CLOCK_MONOTONIC, &end);
        total += end.tv_sec > start.tv_sec || end.tv_nsec >= start.tv_nsec;
    }
}

static double
two_clock_calls(long threads)
{
    double each = time_per_operation(read_clock_twice, 2000000, threads);

    check_count(total, 2000000);
    return each;
}

static struct sde_region *region;
static void *attributed[ATTRIBUTED_COUNTERS];

static void
enter_empty(long times)
{
    for (struct sde_region *own = region; times > 0; times--) {
        sde_region_begin(own);
        sde_region_end(own);
    }
}

static double
region_pair(long threads)
{
    sde_region_create(papi_sde_init("B"), "r", &region);

    double each = time_per_operation(enter_empty, 2000000, threads);

    check_count(value_of("B::r:CNT"), 2000000 * threads);
    return each;
}

static void
enter_and_count(long times)
{
    for (struct sde_region *own = region; times > 0; times--) {
        sde_region_begin(own);
        for (int i = 0; i < ATTRIBUTED_COUNTERS; i++)
            papi_sde_inc_counter(attributed[i], 1);
        sde_region_end(own);
    }
}

/* It makes one entry more, to warm up. run.py checks what sdetool has attributed. */
static double
region_with_counters(long entries)
{
    char name[16];

    sde_region_create(papi_sde_init("B"), "r", &region);
    for (int i = 0; i < ATTRIBUTED_COUNTERS; i++) {
        snprintf(name, sizeof name, "c%d", i);
        papi_sde_create_counter(papi_sde_init("B"), name, PAPI_SDE_DELTA, &attributed[i]);
    }
    enter_and_count(1);
    return time_per_operation(enter_and_count, entries, 1);
}

static struct sde_family *family;
static char family_values[FAMILY_KEYS][16];

static void
look_up_and_add(long times)
{
    struct sde_family *own = family;

    for (int key = 0; times > 0; times--, key = next_family_key(key))
        sde_counter_add(sde_family_counter(own, family_values[key]), 1);
}

static double
family_add(long threads)
{
    sde_family_create(papi_sde_init("B"), "f", "peer", &family);
    for (int key = 0; key < FAMILY_KEYS; key++)
        snprintf(family_values[key], sizeof *family_values, "node%d", key);
    look_up_and_add(FAMILY_KEYS);

    double each = time_per_operation(look_up_and_add, 4000000, threads);

    check_count(value_of("B::f"), FAMILY_KEYS + 4000000 * threads);
    check_count(value_of("B::f{node7}"), 1 + 4000000 / FAMILY_KEYS * threads);
    return each;
}

/* Returns the bytes in the names. */
static double
create_counters(long count)
{
    double bytes = 0;
    char name[32];

    for (long i = 0; i < count; i++) {
        bytes += snprintf(name, sizeof name, "e%ld", i) + (int)sizeof "B::";
        check_count(papi_sde_create_counter(papi_sde_init("B"), name, PAPI_SDE_DELTA, &counter),
                    SDE_OK);
    }
    return bytes;
}

static double
bytes_per_event(long count)
{
    double before = resident_bytes(), names = create_counters(count);

    return (resident_bytes() - before - names) / (double)count;
}

static double
bytes_to_register_again(long count)
{
    create_counters(count);
    value_of("libsde::bytes_held");

    struct sde_value before, after;

    sde_reader_read(reader, &before);
    create_counters(count);
    sde_reader_read(reader, &after);
    return after.real - before.real;
}

static pthread_barrier_t barrier;

static void *
stay_for(void *increments)
{
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    add_by_call((long)increments);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return NULL;
}

/* Leaves the threads alive, each having counted once. Returns the memory that counting took. */
static double
count_on_live_threads(long threads)
{
    pthread_t thread;

    pthread_barrier_init(&barrier, NULL, (unsigned)threads + 1);
    for (long i = 0; i < threads; i++)
        check_count(pthread_create(&thread, NULL, stay_for, (void *)1), 0);
    pthread_barrier_wait(&barrier);

    double before = resident_bytes();

    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return resident_bytes() - before;
}

static void
read_often(long times)
{
    struct sde_value value = {0};

    for (; times > 0; times--)
        sde_reader_read(reader, &value);
    total = value.integer;
}

static double
read_with_threads(long threads)
{
    create_counter();
    count_on_live_threads(threads);
    value_of("B::c");

    double each = time_per_operation(read_often, 100000, 1);

    check_count(total, threads);
    return each;
}

/* Each of 256 threads touches only the last counter. */
static double
bytes_per_thread(long counters)
{
    create_counters(counters);
    return count_on_live_threads(256) / 256;
}

static void *
count_once(void *unused)
{
    add_by_call(1);
    return unused;
}

static void
start_and_join(long threads)
{
    for (pthread_t thread; threads > 0; threads--) {
        check_count(pthread_create(&thread, NULL, count_once, NULL), 0);
        pthread_join(thread, NULL);
    }
}

static double
bytes_after_short_threads(long threads)
{
    create_counter();
    start_and_join(1);

    long long before = value_of("libsde::bytes_held");

    start_and_join(threads);
    check_count(value_of("B::c"), threads + 1);
    return (double)(value_of("libsde::bytes_held") - before);
}

static double
short_threads(long threads)
{
    create_counter();

    double each = time_per_operation(start_and_join, threads, 1);

    check_count(value_of("B::c"), threads);
    return each;
}

enum {
    FIRST_INCREMENTS = 100,
};

static void *untouched[FIRST_INCREMENTS];

static void *
touch_each_and_stay(void *nanoseconds)
{
    double start = thread_nanoseconds();

    for (int i = 0; i < FIRST_INCREMENTS; i++)
        papi_sde_inc_counter(untouched[i], 1);
    *(double *)nanoseconds += thread_nanoseconds() - start;
    pthread_barrier_wait(&barrier);
    pause();
    return NULL;
}

/* The threads start one after another and stay alive. The result is the mean of the later half. */
static double
first_increment(long threads)
{
    static double nanoseconds[2];
    pthread_attr_t small_stack;
    pthread_t thread;
    char name[16];
    long earlier = threads / 2;

    for (int i = 0; i < FIRST_INCREMENTS; i++) {
        snprintf(name, sizeof name, "e%d", i);
        papi_sde_create_counter(papi_sde_init("B"), name, PAPI_SDE_DELTA, &untouched[i]);
    }
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, 1 << 18);
    pthread_barrier_init(&barrier, NULL, 2);
    for (long i = 0; i < threads; i++) {
        check_count(
            pthread_create(&thread, &small_stack, touch_each_and_stay, &nanoseconds[i >= earlier]),
            0);
        pthread_barrier_wait(&barrier);
    }
    check_count(value_of("B::e0"), threads);
    return nanoseconds[1] / (double)((threads - earlier) * FIRST_INCREMENTS);
}

/* The thresholds are 1,000 and up, so the crossings too grow with the number of watches. */
static double
increment_watched(long watches)
{
    const long increments = 200000;
    long long expected = 0;
    struct sde_watch *watch;

    create_counter();
    for (long every = 1000; every < 1000 + watches; every++) {
        sde_watch_open(&watch, &(struct sde_threshold){"B::c", every}, 1, SDE_PER_THREAD,
                       count_crossings, NULL);
        expected += increments / every;
    }

    double each = time_per_operation(add_by_call, increments, 1);

    check_count(total, expected);
    return each;
}

/* Each level has two groups, and each of them holds both events of the level below. */
static double
read_diamond(long depth)
{
    papi_handle_t library = papi_sde_init("B");
    char member[32], group[32];

    papi_sde_create_counter(library, "a0", PAPI_SDE_DELTA, &counter);
    papi_sde_create_counter(library, "b0", PAPI_SDE_DELTA, NULL);
    for (long level = 1; level <= depth; level++) {
        for (int link = 0; link < 4; link++) {
            snprintf(member, sizeof member, "%c%ld", "ab"[link % 2], level - 1);
            snprintf(group, sizeof group, "%c%ld", "ab"[link / 2], level);
            check_count(papi_sde_add_counter_to_group(library, member, group, PAPI_SDE_SUM),
                        SDE_OK);
        }
    }
    add_by_call(1);
    snprintf(group, sizeof group, "B::a%ld", depth);
    value_of(group);

    double each = time_per_operation(read_often, 10000, 1);

    check_count(total, 1LL << (depth - 1));
    return each;
}

const struct workload workloads[] = {
    WORKLOAD(empty),
    WORKLOAD(volatile_increment),
    WORKLOAD(inline_increment),
    WORKLOAD(watch_call),
    WORKLOAD(histogram_record),
    WORKLOAD(two_clock_calls),
    WORKLOAD(region_pair),
    WORKLOAD(region_with_counters),
    WORKLOAD(family_add),
    WORKLOAD(bytes_per_event),
    WORKLOAD(bytes_to_register_again),
    WORKLOAD(read_with_threads),
    WORKLOAD(bytes_per_thread),
    WORKLOAD(short_threads),
    WORKLOAD(bytes_after_short_threads),
    WORKLOAD(first_increment),
    WORKLOAD(increment_watched),
    WORKLOAD(read_diamond),
    {0},
};
