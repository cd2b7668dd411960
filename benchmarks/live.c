/* A process to sample from outside: 8 threads keep adding to each of 10,000 counters. For each line
 * of its input, it prints the processor time that an increment has taken since the last. */
#include <pthread.h>
#include <sde.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

enum {
    COUNTERS = 10000,
    THREADS = 8,
};

static void *counters[COUNTERS];
static pthread_barrier_t started;
static atomic_llong sweeps;

static void *
sweep(void *unused)
{
    for (bool is_first = true;; is_first = false) {
        for (int i = 0; i < COUNTERS; i++)
            papi_sde_inc_counter(counters[i], 1);
        sweeps++;
        if (is_first)
            pthread_barrier_wait(&started);
    }
    return unused;
}

int
main(void)
{
    double time_before = 0, sweeps_before = 0;
    pthread_t thread;
    char name[16];

    for (int i = 0; i < COUNTERS; i++) {
        snprintf(name, sizeof name, "c%d", i);
        papi_sde_create_counter(papi_sde_init("B"), name, PAPI_SDE_DELTA, &counters[i]);
    }
    pthread_barrier_init(&started, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&thread, NULL, sweep, NULL);
    pthread_barrier_wait(&started);
    while (getchar() != EOF) {
        struct timespec now;

        clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);

        double time = (double)now.tv_sec * 1e9 + (double)now.tv_nsec, done = (double)sweeps;

        printf("%f\n", (time - time_before) / ((done - sweeps_before) * COUNTERS));
        fflush(stdout);
        time_before = time;
        sweeps_before = done;
    }
}
