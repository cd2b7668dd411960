#include "harness.h"

#include <error.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void (*shared_work)(long);
static long shared_operations;
static atomic_long not_ready;

static double
nanoseconds_on(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

double
thread_nanoseconds(void)
{
    return nanoseconds_on(CLOCK_THREAD_CPUTIME_ID);
}

/* Each thread gets a processor of its own, or the scheduler may run them in turn on one. */
static void
move_to_processor(long number)
{
    static cpu_set_t allowed;
    cpu_set_t chosen;

    if (!CPU_COUNT(&allowed))
        sched_getaffinity(0, sizeof allowed, &allowed);
    number %= CPU_COUNT(&allowed);
    CPU_ZERO(&chosen);
    for (size_t processor = 0; !CPU_COUNT(&chosen); processor++)
        if (CPU_ISSET(processor, &allowed) && number-- == 0)
            CPU_SET(processor, &chosen);
    sched_setaffinity(0, sizeof chosen, &chosen);
}

static void
wait_for_all(void)
{
    for (not_ready--; not_ready > 0;)
        sched_yield();
}

static void *
work_beside(void *number)
{
    move_to_processor((long)number);
    wait_for_all();
    shared_work(shared_operations);
    return NULL;
}

double
time_per_operation(void (*work)(long), long operations, long threads)
{
    pthread_t others[threads];

    shared_work = work;
    shared_operations = operations;
    not_ready = threads;
    if (threads > 1)
        move_to_processor(0);
    for (long i = 1; i < threads; i++)
        if (pthread_create(&others[i], NULL, work_beside, (void *)i) != 0)
            error(EXIT_FAILURE, 0, "cannot start a thread");
    wait_for_all();

    double start = nanoseconds_on(CLOCK_MONOTONIC);

    work(operations);
    for (long i = 1; i < threads; i++)
        pthread_join(others[i], NULL);
    return (nanoseconds_on(CLOCK_MONOTONIC) - start) / (double)operations;
}

void
check_count(long long counted, long long expected)
{
    if (counted != expected)
        error(EXIT_FAILURE, 0, "counted %lld, expected %lld", counted, expected);
}

double
resident_bytes(void)
{
    FILE *status = fopen("/proc/self/smaps_rollup", "r");
    char line[256];
    double kibibytes = 0;

    while (status && fgets(line, sizeof line, status))
        if (!strncmp(line, "Anonymous:", strlen("Anonymous:")))
            kibibytes = strtod(line + strlen("Anonymous:"), NULL);
    if (status)
        fclose(status);
    return kibibytes * 1024;
}

int
main(int argc, char **argv)
{
    for (const struct workload *workload = workloads; workload->name; workload++) {
        if (argc < 2) {
            puts(workload->name);
        } else if (!strcmp(argv[1], workload->name)) {
            printf("%.4f\n", workload->run(argc > 2 ? strtol(argv[2], NULL, 10) : 1));
            return EXIT_SUCCESS;
        }
    }
    return argc < 2 ? EXIT_SUCCESS : EXIT_FAILURE;
}
