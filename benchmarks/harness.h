/* Each benchmark program runs one workload, named by its first argument, and prints one number. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* `size` is the second argument: a number of threads, keys or events. */
struct workload {
    const char *name;
    double (*run)(long size);
};

#define WORKLOAD(function)                                                                         \
    {                                                                                              \
#function, function                                                                        \
    }

/* Each program defines this. The last has no name. */
extern const struct workload workloads[];

/* Processor time of the calling thread. */
double thread_nanoseconds(void);

/* Nanoseconds of wall-clock time per operation, with each of `threads` doing `operations`. */
double time_per_operation(void (*work)(long operations), long operations, long threads);

/* Ends the program if the work did not all happen. */
void check_count(long long counted, long long expected);

/* Resident anonymous memory, in bytes. */
double resident_bytes(void);

/* Visits all of `keys` keys, 1,000 or more, in a scattered order and without a division. */
static inline long long
next_key(long long key, long keys)
{
    key += 997;
    return key >= keys ? key - keys : key;
}

/* Shared by ours and the peers' workloads, so that they do the same work. */
enum {
    ATTRIBUTED_COUNTERS = 8,
    FAMILY_KEYS = 100,
};

/* Visits all of a family's keys, likewise. */
static inline int
next_family_key(int key)
{
    key += 37;
    return key >= FAMILY_KEYS ? key - FAMILY_KEYS : key;
}

#ifdef __cplusplus
}
#endif
