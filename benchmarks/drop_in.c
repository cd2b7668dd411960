/* Workloads that use only PAPI's API, so that one binary times either libsde. */
#include <papi.h>
#include <sde_lib.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

enum {
    HANDLER_CALLS = 200000,
};

static papi_handle_t library;
static void *handle;
static int set = PAPI_NULL;
static long keys;
static long long calls;

static void
begin(void)
{
    library = papi_sde_init("B");
    check_count(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    check_count(PAPI_create_eventset(&set), PAPI_OK);
}

static int
add(const char *name)
{
    char full_name[64];
    int code = 0;

    snprintf(full_name, sizeof full_name, "sde:::B::%s", name);
    check_count(PAPI_event_name_to_code(full_name, &code), PAPI_OK);
    check_count(PAPI_add_event(set, code), PAPI_OK);
    return code;
}

static long long
first_value(void)
{
    long long values[8] = {0};

    check_count(PAPI_read(set, values), PAPI_OK);
    return values[0];
}

static void
count_call(int event_set, void *address, long long vector, void *context)
{
    (void)event_set, (void)address, (void)vector, (void)context;
    calls++;
}

static void
bump(long times)
{
    for (void *counter = handle; times > 0; times--)
        papi_sde_inc_counter(counter, 1);
}

static void
start_counter(int threshold)
{
    begin();
    papi_sde_create_counter(library, "c", PAPI_SDE_DELTA, &handle);

    int code = add("c");

    if (threshold)
        check_count(PAPI_overflow(set, code, threshold, PAPI_OVERFLOW_HARDWARE, count_call),
                    PAPI_OK);
    PAPI_start(set);
}

static double
time_increments(long threads, int threshold, long operations)
{
    start_counter(threshold);

    double each = time_per_operation(bump, operations, threads);

    check_count(first_value(), operations * threads);
    check_count(calls > 0, threshold > 0); /* stock loses some */
    return each;
}

static double
increment(long threads)
{
    return time_increments(threads, 0, threads > 1 ? 5000000 : 20000000);
}

static double
increment_armed(long threads)
{
    return time_increments(threads, 100000, threads > 1 ? 5000000 : 20000000);
}

static double
handler_call(long threads)
{
    double each = time_increments(threads, 1, HANDLER_CALLS);

    return each * HANDLER_CALLS / (double)calls; /* stock makes only half of them */
}

/* libpapi exports the first, and either libsde the second. */
void papi_sde_check_overflow_status(uint32_t id, long long latest);
int sde_ti_name_to_code(const char *name, uint32_t *id);

static void
check_overflow(long times)
{
    uint32_t id = 0;

    check_count(sde_ti_name_to_code("B::c", &id), SDE_OK);
    for (long long latest = 2; times > 0; times--, latest += 2)
        papi_sde_check_overflow_status(id, latest);
}

/* The least that any libsde can spend on a handler call: libpapi's own part. */
static double
bare_handler_call(long threads)
{
    start_counter(1);

    double each = time_per_operation(check_overflow, HANDLER_CALLS, threads);

    check_count(calls, HANDLER_CALLS);
    return each;
}

static void
record_series(long count)
{
    void *recorder = handle;

    for (long long i = 0; i < count; i++)
        papi_sde_record(recorder, sizeof i, &i);
}

static double
time_records(long count, long threads)
{
    begin();
    papi_sde_create_recorder(library, "r", sizeof(long long), NULL, &handle);
    add("r:CNT");
    PAPI_start(set);

    double each = time_per_operation(record_series, count, threads);

    check_count(first_value(), count * threads);
    return each;
}

static double
record(long threads)
{
    return time_records(2000000, threads);
}

static double
record_many(long count)
{
    return time_records(count, 1);
}

static void
record_random(void)
{
    long long value = random();

    papi_sde_record(handle, sizeof value, &value);
}

static void
read_quartiles(long times)
{
    for (; times > 0; times--) {
        long long values[3] = {0};

        record_random();
        check_count(PAPI_read(set, values), PAPI_OK);
        check_count(values[0] && values[2] && *(long long *)values[0] < *(long long *)values[2],
                    true);
        for (size_t i = 0; i < 3; i++)
            free((void *)values[i]);
    }
}

/* The values are recorded after the start, at which stock would sort them. */
static double
first_quartiles(long count)
{
    begin();
    papi_sde_create_recorder(library, "r", sizeof(long long), papi_sde_compare_long_long, &handle);
    add("r:Q1");
    add("r:MED");
    add("r:Q3");
    PAPI_start(set);
    for (long i = 0; i < count; i++)
        record_random();
    return time_per_operation(read_quartiles, 1, 1);
}

static double
quartiles_again(long count)
{
    first_quartiles(count);
    return time_per_operation(read_quartiles, 5, 1);
}

static void
insert_keys(long times)
{
    for (long long key = 0; times > 0; times--, key = next_key(key, keys))
        papi_sde_counting_set_insert(handle, sizeof key, sizeof key, &key, 0);
}

/* The first pass over the keys is timed too, so growth is included. */
static double
set_insert(long distinct)
{
    long operations = distinct * (distinct <= 1000 ? 2000 : 3);
    long long total = 0;

    keys = distinct;
    begin();
    papi_sde_create_counting_set(library, "s", &handle);
    add("s");
    PAPI_start(set);

    double each = time_per_operation(insert_keys, operations, 1);

    for (const cset_list_object_t *node = (void *)first_value(); node; node = node->next)
        total += node->count;
    check_count(total, operations);
    return each;
}

static long long sums[8];

static void
accumulate(long times)
{
    while (times-- > 0)
        PAPI_accum(set, sums);
}

static double
accum(long events)
{
    begin();
    for (char name[] = "a"; name[0] < 'a' + events && name[0] < 'a' + 8; name[0]++) {
        papi_sde_create_counter(library, name, PAPI_SDE_DELTA, &handle);
        bump(1);
        add(name);
    }
    PAPI_start(set);
    bump(5);

    double each = time_per_operation(accumulate, 300000, 1);

    check_count(sums[(events - 1) % 8], 5);
    return each;
}

static void
read_set(long times)
{
    while (times-- > 0)
        PAPI_read(set, sums);
}

static double
read_one(long threads)
{
    start_counter(0);
    bump(5);

    double each = time_per_operation(read_set, 1000000, threads);

    check_count(sums[0], 5);
    return each;
}

static char (*names)[24];

static void
register_names(long count)
{
    static long long variable;

    for (long i = 0; i < count; i++)
        papi_sde_register_counter(library, names[i], PAPI_SDE_DELTA, PAPI_SDE_long_long, &variable);
}

static double
register_events(long count)
{
    library = papi_sde_init("B");
    names = calloc((size_t)count, sizeof *names);
    check_count(names != NULL, true);
    for (long i = 0; names && i < count; i++)
        snprintf(names[i], sizeof names[i], "event_%d", (int)i);

    double each = time_per_operation(register_names, count, 1);

    check_count(names && papi_sde_get_counter_handle(library, names[count - 1]), true);
    return each;
}

/* B::c0, B::c1 and so on. */
static void **
create_counters(long count)
{
    static void *counters[1000000];
    char name[24];

    library = papi_sde_init("B");
    for (long i = 0; i < count && i < 1000000; i++) {
        snprintf(name, sizeof name, "c%ld", i);
        papi_sde_create_counter(library, name, PAPI_SDE_DELTA, &counters[i]);
    }
    return counters;
}

/* A fixed amount of work on 100 counters, for sdetool to watch. Returns the processor time of the
 * work alone, in milliseconds. */
static double
busy(long rounds)
{
    void **counters = create_counters(100);
    double start = thread_nanoseconds();

    for (long round = 0; round < rounds; round++)
        for (int i = 0; i < 100; i++)
            papi_sde_inc_counter(counters[i], 1);
    return (thread_nanoseconds() - start) / 1e6;
}

/* Counts once on each of so many counters, for a tool to read. */
static double
many_events(long count)
{
    void **counters = create_counters(count);

    for (long i = 0; i < count; i++)
        papi_sde_inc_counter(counters[i], 1);
    return 0;
}

static void *childs_counter;

static void
fork_and_wait(long forks)
{
    for (int status = 0; forks > 0; forks--) {
        if (fork() == 0)
            _exit(papi_sde_inc_counter(childs_counter, 1));
        wait(&status);
        check_count(status, 0);
    }
}

/* Nanoseconds for each fork of a process with 1,000 counters, whose child counts or does not. */
static double
forks(long child_counts)
{
    void **counters = create_counters(1000);

    for (long i = 0; i < 1000; i++)
        papi_sde_inc_counter(counters[i], 1);
    childs_counter = child_counts ? counters[0] : NULL;
    return time_per_operation(fork_and_wait, 1000, 1);
}

static void **attributed;

static void
enter_high_level(long times)
{
    for (; times > 0; times--) {
        int status = PAPI_hl_region_begin("r");

        for (int i = 0; i < ATTRIBUTED_COUNTERS; i++)
            papi_sde_inc_counter(attributed[i], 1);
        check_count(status | PAPI_hl_region_end("r"), PAPI_OK);
    }
}

/* The first entry starts PAPI, and is not timed. Nor is the report that PAPI writes at the exit.
 * run.py names the events, and checks that report. */
static double
high_level_region(long entries)
{
    attributed = create_counters(ATTRIBUTED_COUNTERS);
    enter_high_level(1);
    return time_per_operation(enter_high_level, entries, 1);
}

const struct workload workloads[] = {
    WORKLOAD(increment),
    WORKLOAD(increment_armed),
    WORKLOAD(handler_call),
    WORKLOAD(bare_handler_call),
    WORKLOAD(record),
    WORKLOAD(record_many),
    WORKLOAD(first_quartiles),
    WORKLOAD(quartiles_again),
    WORKLOAD(set_insert),
    WORKLOAD(accum),
    WORKLOAD(read_one),
    WORKLOAD(register_events),
    WORKLOAD(busy),
    WORKLOAD(many_events),
    WORKLOAD(forks),
    WORKLOAD(high_level_region),
    {0},
};
